"""Where a model comes from and where its converted form lies. Importing this needs none of the extra's libraries."""

import os
from importlib.util import find_spec
from pathlib import Path

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.store.files import digest, make_private
from memlab.store.locks import Lock

DEFAULT = "ibm-granite/granite-embedding-107m-multilingual"
_LIBRARIES = ("huggingface_hub", "numpy", "onnx", "onnxruntime", "safetensors", "tokenizers")
_NEEDED = ("config.json", "model.safetensors", "tokenizer.json")
_WANTED = ("1_Pooling/config.json", "config_sentence_transformers.json")


def check_installed() -> None:
    for name in _LIBRARIES:
        if not find_spec(name):
            message = tr(
                '{name} is not installed. Install memlab again from its checkout, with the extra: ".[semantic]"',
                name=name,
            )
            raise MemlabError("t2_not_installed", message)


def folder_named(model: str) -> Path | None:
    """Return the folder that the setting names, or None for a name on Hugging Face."""
    path = Path(model).expanduser()
    return path if path.is_absolute() else None


def converted(home: Path, model: str) -> Path:
    """Return the converted model's folder, which exists once the model is ready."""
    return home / "t2" / "models" / digest(model, 16)


def prepare(home: Path, model: str) -> None:
    from memlab.semantic.shipped.convert import convert

    target = converted(home, model)
    with Lock(target.with_suffix(".lock")).held(None):
        if target.exists():
            return
        source = folder_named(model) or _download(model)
        missing = [name for name in _NEEDED if not (source / name).is_file()]
        if missing:
            raise MemlabError(
                "bad_model", tr("The model {model} lacks {files}.", model=model, files=", ".join(missing))
            )
        draft = target.with_suffix(".draft")  # one that a killed process left is overwritten
        make_private(draft)
        convert(source, draft)
        draft.rename(target)


def _download(model: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(model, allow_patterns=[*_NEEDED, *_WANTED]))
