"""Open a model with onnxruntime, on the execution providers that were asked for and no others."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from biofw.api import Component, InputError
from biofw.data.amounts import bytes_in

FLOATS = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
_ON_THE_CPU = ("cpu", "dnnl", "xnnpack", "openvino")
"""The providers that compute on the processor, as they are set up by default."""
_ON_CUDA = ("cuda", "tensorrt")


def graph_file(model: Path) -> Path:
    """Return a model's .onnx file, given that or a folder that holds it with its weights."""
    if not model.is_dir():
        return model
    files = [each for each in model.glob("[!.]*") if each.suffix.lower() == ".onnx"]
    if len(files) != 1:
        raise InputError(f"{model} has {len(files)} .onnx files. Name one of them.")
    return files[0]


def scales_its_own_input(model: Path) -> bool:
    """Tell whether a model subtracts and multiplies before its first convolution.

    insightface's models from MXNet do, and its loader then gives them plain levels. onnxruntime
    does not show the operators, but a file lists them first, each as its field's tag, its length
    and its name.
    """
    with graph_file(model).open("rb") as file:
        before, convolution, _ = file.read(2**16).partition(b"\x22\x04Conv")
    return bool(convolution) and b"\x22\x03Sub" in before and b"\x22\x03Mul" in before


def device_of(providers: Sequence[str]) -> str:
    """Return the device that some execution providers take up, as `Component.runs_on` names it."""
    names = [name for name in map(short_name, providers) if name not in _ON_THE_CPU]
    return "cuda" if set(names) & set(_ON_CUDA) else next(iter(names), "cpu")


def declare_device(stage: Component, providers: Sequence[str], memory: str | None) -> None:
    """Set a stage's `runs_on` and `device_bytes`."""
    stage.runs_on = device_of(providers)
    if memory is not None:
        stage.device_bytes = bytes_in(memory, "'device_memory'")


def output_of(session: Any, wanted: str | None) -> str:
    """Return the name of the output that was asked for, or of the only one."""
    names = [each.name for each in session.get_outputs()]
    if wanted not in names and (wanted is not None or len(names) > 1):
        raise InputError(f"set 'output' to one of the model's outputs: {', '.join(names)}.")
    return wanted or str(names[0])


def short_name(provider: str) -> str:
    """Return "cuda" for "CUDAExecutionProvider", and so on."""
    return provider.lower().removesuffix("executionprovider")


def session_of(model: Path, providers: Sequence[str]) -> Any:
    """Return a session that uses one thread of the CPU.

    Args:
        model: A file, or a folder with one model and its weights.
        providers: The execution providers in order of preference, by their full or short names.
    """
    try:
        import onnxruntime
    except ImportError as error:
        raise InputError("it needs onnxruntime. Run `pip install onnxruntime`.") from error

    wanted = _full_names(providers, onnxruntime.get_available_providers())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # Its errors are raised as well as logged.
    source: str | bytes
    if model.is_dir():
        source = str(graph_file(model))
    else:
        # Weights beside the file would be in neither the cache key nor a trained model.
        source = model.read_bytes()
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", os.devnull
        )
    try:
        session = onnxruntime.InferenceSession(source, options, providers=wanted, enable_fallback=0)
    except Exception as error:
        where = "" if wanted == ["CPUExecutionProvider"] else f" on {', '.join(providers)}"
        raise InputError(
            f"onnxruntime cannot open {model}{where}. If its weights are in other files, put them "
            f"all in a folder of their own and name that. It says: {' '.join(str(error).split())}"
        ) from error
    # Left to itself, it goes on with the CPU where a provider does not start, or fails later.
    session.disable_fallback()
    if lost := [name for name in wanted if name not in session.get_providers()]:
        raise InputError(
            f"onnxruntime could not start {lost[0]}. Install its drivers and libraries, or take "
            "it out of 'providers'."
        )
    return session


def _full_names(providers: Sequence[str], available: Sequence[str]) -> list[str]:
    known = {short_name(name): name for name in available}
    for name in providers:
        if short_name(name) not in known:
            raise InputError(
                f"this onnxruntime has no execution provider '{name}', only {', '.join(known)}. "
                "Change 'providers', or install a build that has it, such as onnxruntime-gpu."
            )
    return list(dict.fromkeys(known[short_name(name)] for name in providers))
