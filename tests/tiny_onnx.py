"""Tiny models: one multiplies its flat input by a matrix, and one pools it over time."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def save(file, shape=("n", 3, 8, 6), inputs=None, dtype=TensorProto.FLOAT, extra=False, **options):
    """Write the model, and return its matrix. `inputs` counts an image's values."""
    count = inputs or int(np.prod(shape[1:]))
    weights = np.random.default_rng(0).standard_normal((count, 5)).astype(np.float32)
    nodes = [
        helper.make_node("Cast", ["image"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Flatten", ["floats"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["embedding"]),
    ]
    names = ["flat"] * extra + ["embedding"]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("image", dtype, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    file.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, file, **options)
    return weights


def save_pooling(file, shape, time=1, picked=0, lengths=False):
    """Write a model that gives the mean, the mean square and one position along the axis `time`.

    Padding would change its output, and it fails on an input too short for `picked`.
    """
    nodes = [
        helper.make_node("ReduceMean", ["x"], ["mean"], axes=[time]),
        helper.make_node("Mul", ["x", "x"], ["squares"]),
        helper.make_node("ReduceMean", ["squares"], ["power"], axes=[time]),
        helper.make_node("Gather", ["x", "picked"], ["one"], axis=time),
        helper.make_node("Concat", ["mean", "power", "one"], ["joined"], axis=time),
        helper.make_node("Flatten", ["joined"], ["embedding"], axis=int(len(shape) > 1)),
    ]
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)]
    inputs += [helper.make_tensor_value_info("lengths", TensorProto.INT64, ["n"])] * lengths
    outputs = [helper.make_tensor_value_info("embedding", TensorProto.FLOAT, None)]
    constants = [numpy_helper.from_array(np.array([picked]), "picked")]
    graph = helper.make_graph(nodes, "pooling", inputs, outputs, constants)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), file
    )
    return file
