"""Runs a converted model on the calling thread."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

MOST_TOKENS = 128  # a passage has about 50


class Encoder:
    """One text a run: that needs no padding, and a text's result never depends on what was sent along with it."""

    def __init__(self, folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as it loads. Otherwise it reports to Microsoft
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # for Windows' own tracing, which ignores the variable
        self.about: dict[str, Any] = json.loads((folder / "about.json").read_bytes())
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        self._words, self._positions, self._types = (
            np.load(folder / f"{table}.npy", mmap_mode="r") for table in ("word", "position", "token_type")
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])

    def __call__(self, text: str) -> NDArray[np.float32]:
        """A text's vector, of length 1."""
        encoded = self._tokenizer.encode(
            text, encode_special_tokens=True, padding=None, truncation=Truncation(MOST_TOKENS)
        )
        tokens = self._words[encoded.ids].astype(np.float32) + self._positions[: len(encoded)]
        tokens += self._types[encoded.type_ids]
        result: NDArray[np.float32] = self._session.run(None, {"tokens": tokens[None]})[0][0]
        return result

    def passage(self, text: str) -> NDArray[np.float32]:
        return self(self.about["passage"] + text)

    def question(self, text: str) -> NDArray[np.float32]:
        return self(self.about["query"] + text)
