"""Turns a BERT or XLM-RoBERTa model, as its publisher ships it, into an 8-bit ONNX graph. No code of the model runs."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

from memlab.errors import MemlabError
from memlab.i18n import tr

_FUSED = "com.microsoft"  # onnxruntime's own operators
_LEVELS = 63  # 7 bits: with 8, the sums overflow on x86 processors that lack VNNI


class _Graph:
    def __init__(self, weights: dict[str, NDArray[Any]], config: dict[str, Any]) -> None:
        self.weights = weights
        self.config = config
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], domain: str = "", **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def pair(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        return self.weights[f"{name}.weight"].astype(np.float32), self.weights[f"{name}.bias"].astype(np.float32)

    def linear(self, x: str, name: str) -> str:
        weight, bias = self.pair(name)
        scale = np.maximum(np.abs(weight).max(axis=1), 1e-9) / _LEVELS
        rounded = np.round(weight.T / scale).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", x, rounded, scale, "", bias, domain=_FUSED)

    def residual(self, x: str, skip: str, name: str) -> str:
        inputs = self.linear(x, f"{name}.dense"), skip, *self.pair(f"{name}.LayerNorm")
        return self.add("SkipLayerNormalization", *inputs, domain=_FUSED, epsilon=self.config["layer_norm_eps"])

    def layer(self, x: str, name: str, first_token_only: bool) -> str:
        asking = self.add("Gather", x, np.array([0], np.int64), axis=1) if first_token_only else x
        query = self.linear(asking, f"{name}.attention.self.query")
        key, value = (self.linear(x, f"{name}.attention.self.{part}") for part in ("key", "value"))
        heads = self.config["num_attention_heads"]
        attended = self.add("MultiHeadAttention", query, key, value, domain=_FUSED, num_heads=heads)
        x = self.residual(attended, asking, f"{name}.attention.output")
        widened = self.add("Gelu", self.linear(x, f"{name}.intermediate.dense"), domain=_FUSED)
        return self.residual(widened, x, f"{name}.output")

    def _constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def convert(source: Path, target: Path) -> None:
    """Write what `Encoder` loads. The word table stays outside the graph, so that only rows in use take memory."""
    config = _json(source / "config.json")
    kind = config.get("model_type")
    if kind not in ("bert", "xlm-roberta") or config.get("hidden_act") != "gelu":
        message = tr("{folder} must hold a BERT or XLM-RoBERTa model, not {kind}.", folder=source, kind=repr(kind))
        raise MemlabError("bad_model", message)
    weights = {
        name.removeprefix("bert.").removeprefix("roberta."): value
        for name, value in load_file(source / "model.safetensors").items()
    }
    first_token = _json(source / "1_Pooling" / "config.json").get("pooling_mode_cls_token", False)

    graph = _Graph(weights, config)
    x = graph.add("LayerNormalization", "tokens", *graph.pair("embeddings.LayerNorm"), epsilon=config["layer_norm_eps"])
    layers = config["num_hidden_layers"]
    for number in range(layers):
        x = graph.layer(x, f"encoder.layer.{number}", first_token and number == layers - 1)
    x = graph.add("LpNormalization", graph.add("ReduceMean", x, axes=[1], keepdims=0))
    tokens = helper.make_tensor_value_info("tokens", onnx.TensorProto.FLOAT, [1, "length", config["hidden_size"]])
    result = helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [1, "width"])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", [tokens], [result], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    )
    onnx.save(model, target / "model.onnx")

    first_position = config["pad_token_id"] + 1 if kind == "xlm-roberta" else 0
    for table, start in (("word", 0), ("position", first_position), ("token_type", 0)):
        np.save(target / f"{table}.npy", weights[f"embeddings.{table}_embeddings.weight"][start:].astype(np.float16))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    prompts = _json(source / "config_sentence_transformers.json").get("prompts", {})
    about = {"query": prompts.get("query", ""), "passage": prompts.get("document", "")}
    (target / "about.json").write_text(json.dumps(about), encoding="utf-8")


def _json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}
