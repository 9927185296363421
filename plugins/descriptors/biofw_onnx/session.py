"""Open a model with onnxruntime, on one thread of the CPU."""

import os
from pathlib import Path
from typing import Any

from biofw.api import InputError


def session_of(model: Path) -> Any:
    """Return the session of a file, or of a folder with one model and its weights."""
    try:
        import onnxruntime
    except ImportError as error:
        raise InputError("it needs onnxruntime. Run `pip install onnxruntime`.") from error

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # Its errors are raised as well as logged.
    source: str | bytes
    if model.is_dir():
        files = [each for each in model.glob("[!.]*") if each.suffix.lower() == ".onnx"]
        if len(files) != 1:
            raise InputError(f"{model} has {len(files)} .onnx files. Name one of them.")
        source = str(files[0])
    else:
        # Weights beside the file would be in neither the cache key nor a trained model.
        source = model.read_bytes()
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", os.devnull
        )
    try:
        return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise InputError(
            f"onnxruntime cannot open {model}. If its weights are in other files, put them all in "
            f"a folder of their own and name that. It says: {' '.join(str(error).split())}"
        ) from error
