"""A real S3 server on loopback, SeaweedFS, with dummy credentials and its telemetry off."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

INSTALLED = Path(__file__).parents[2] / ".cache/seaweedfs/bin/weed"
MISSING = "SeaweedFS is not installed: micromamba create -p .cache/seaweedfs -c conda-forge seaweedfs=4.18"
CREDENTIALS = {"AWS_ACCESS_KEY_ID": "dummy-key", "AWS_SECRET_ACCESS_KEY": "dummy-secret"}
BUCKET = "memory"
_PARTS = ("master", "volume", "filer", "s3")


def program():
    return str(INSTALLED) if INSTALLED.exists() else shutil.which("weed")


def use_dummy_credentials(environment):
    """With keys in the environment, obstore never asks a cloud's metadata service for any."""
    for name in [name for name in environment if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
        del environment[name]
    environment.update(CREDENTIALS, NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in sockets]


@contextmanager
def running(folder):
    """Yield the endpoint of a server that has the bucket `BUCKET`."""
    from obstore.exceptions import BaseError
    from obstore.store import S3Store

    key, secret = CREDENTIALS.values()
    user = {"name": "tests", "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{part}.{kind}" for part in _PARTS for kind in ("port", "port.grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [program(), "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1"]
    command += ["-master.telemetry=false", "-s3.port.iceberg=0", "-s3.config=s3.json", "-dir=.", "-master.peers=none"]
    command += ["-master.volumeSizeLimitMB=512", "-volume.max=20", "-volume.minFreeSpace=0"]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    make_bucket = Request(f"http://127.0.0.1:{ports['filer.port']}/buckets/{BUCKET}/", method="POST")
    store = S3Store(
        BUCKET,
        endpoint=endpoint,
        access_key_id=key,
        secret_access_key=secret,
        client_options={"allow_http": True},
        retry_config={"max_retries": 0},
    )
    environment = {"HOME": str(folder), "PATH": os.defpath}
    with (folder / "log").open("wb") as log:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        until = time.monotonic() + 120
        while True:
            assert server.poll() is None and time.monotonic() < until, (folder / "log").read_text()[-3000:]
            with suppress(OSError):
                build_opener(ProxyHandler({})).open(make_bucket, timeout=5).close()
            with suppress(OSError, BaseError):
                store.put("ready", b"x" * 2000)
                break
            time.sleep(0.2)
        yield endpoint
    finally:
        server.kill()
        server.wait()
