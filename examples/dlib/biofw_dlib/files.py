"""Read one of dlib's model files, or say where to get it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from biofw.api import InputError


def read_model(reader: Callable[[str], Any], file: Path) -> Any:
    if not file.is_file():
        raise InputError(
            f"there is no {file.name} in {file.parent}. Get it from github.com/davisking/"
            "dlib-models and unpack it there, or set 'models' to the folder that has it."
        )
    try:
        return reader(str(file))
    except RuntimeError as error:
        raise InputError(f"dlib cannot read {file}. Download and unpack it again.") from error
