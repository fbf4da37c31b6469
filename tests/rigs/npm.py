"""Installs a pinned npm package into the checkout's git-ignored .cache/ folder, once."""

import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

CACHE = Path(__file__).resolve().parents[2] / ".cache" / "npm"


def install(package, version):
    """Return the `node_modules` folder that holds the package. No install script is run."""
    folder = CACHE / f"{package.lstrip('@').replace('/', '-')}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    done = folder / "installed"
    with FileLock(folder / "install.lock"):
        if not done.exists():
            npm = shutil.which("npm") or pytest.skip(f"npm is not on PATH, and is needed to install {package}")
            quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
            command = [npm, "install", "--prefix", str(folder), *quiet, f"{package}@{version}"]
            result = subprocess.run(command, capture_output=True, text=True, timeout=900)
            if result.returncode:
                pytest.fail(f"npm could not install {package}@{version}:\n{result.stderr}")
            done.touch()
    return folder / "node_modules"
