"""Runs a converted model on the calling thread."""

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
from numpy.typing import NDArray

MOST_TOKENS = 128  # a passage has about 50


def load_tokenizer(folder: Path) -> Callable[[str], Any]:
    """Make a function that encodes one text, cut short and not padded. "[SEP]" in a text counts as ordinary characters.

    transformers and litellm need version 0 of the library, whose interface differs from version 1's.
    """
    tokenizer: Any = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    if tokenizers.__version__.startswith("0."):
        tokenizer.encode_special_tokens = True
        tokenizer.no_padding()
        tokenizer.enable_truncation(MOST_TOKENS)
        return partial(tokenizer.encode)
    truncation = tokenizers.Truncation(MOST_TOKENS)
    return partial(tokenizer.compile().encode, encode_special_tokens=True, padding=None, truncation=truncation)


class Encoder:
    """One text a run: that needs no padding, and a text's result never depends on what was sent along with it."""

    def __init__(self, folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as it loads. Otherwise it reports to Microsoft
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # for Windows' own tracing, which ignores the variable
        self.about: dict[str, Any] = json.loads((folder / "about.json").read_bytes())
        self._tokenize = load_tokenizer(folder)
        self._words, self._positions, self._types = (
            np.load(folder / f"{table}.npy", mmap_mode="r") for table in ("word", "position", "token_type")
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])

    def __call__(self, text: str) -> NDArray[np.float32]:
        """A text's vector, of length 1."""
        encoded = self._tokenize(text)
        tokens = self._words[encoded.ids].astype(np.float32) + self._positions[: len(encoded)]
        tokens += self._types[encoded.type_ids]
        result: NDArray[np.float32] = self._session.run(None, {"tokens": tokens[None]})[0][0]
        return result

    def passage(self, text: str) -> NDArray[np.float32]:
        return self(self.about["passage"] + text)

    def question(self, text: str) -> NDArray[np.float32]:
        return self(self.about["query"] + text)
