"""Write `bert_layer.onnx`, the graph of one BERT layer without its weights.

`recall/embedders/bert.py` fills it with a model's weights. Run this again only to change the graph:

    pip install onnx && python scripts/bert_layer.py
"""

from pathlib import Path

from onnx import TensorProto, helper

WIDTH, INNER, HEADS = 384, 1536, 12
TARGET = "packages/core/src/solid_memory/recall/embedders/bert_layer.onnx"
nodes, weights = [], []


def weight(name, shape, kind=TensorProto.FLOAT):
    tensor = TensorProto(name=name, dims=shape, data_type=kind, data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="supplied at run time")
    weights.append(tensor)
    return name


def node(operator, inputs, name, **attributes):
    nodes.append(helper.make_node(operator, inputs, [name], domain="com.microsoft", **attributes))
    return name


def linear(source, name, inputs, outputs):
    matrix = weight(f"{name}.weight", [inputs, outputs], TensorProto.INT8)
    scale, bias = weight(f"{name}.scale", [outputs]), weight(f"{name}.bias", [outputs])
    return node("DynamicQuantizeMatMul", [source, matrix, scale, "", bias], name)


def add_and_normalise(source, residual, name):
    parameters = [weight(f"{name}.{part}", [WIDTH]) for part in ("weight", "bias")]
    return node("SkipLayerNormalization", [source, residual, *parameters], name, epsilon=1e-12)


def states(name):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "tokens", WIDTH])


parts = [linear("input", f"attention.self.{n}", WIDTH, WIDTH) for n in ("query", "key", "value")]
attended = node("MultiHeadAttention", parts, "attended", num_heads=HEADS)
attended = linear(attended, "attention.output.dense", WIDTH, WIDTH)
attended = add_and_normalise(attended, "input", "attention.output.LayerNorm")
inner = node("Gelu", [linear(attended, "intermediate.dense", WIDTH, INNER)], "inner")
last = add_and_normalise(linear(inner, "output.dense", INNER, WIDTH), attended, "output.LayerNorm")

graph = helper.make_graph(nodes, "bert_layer", [states("input")], [states(last)], weights)
opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
(Path(__file__).parents[1] / TARGET).write_bytes(model.SerializeToString())
