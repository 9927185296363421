"""Files of embeddings as methods, as `--features` gives them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from biofw.api import InputError
from biofw.data.codes import refuse_codes
from biofw.data.embeddings import first_values


def methods_of(files: Iterable[str | os.PathLike[str]]) -> list[dict[str, Any]]:
    """Return a `{name: method}` for each file: named after its stem, and scored by cosine."""
    named: dict[str, Path] = {}
    for file in map(Path, files):
        if not file.expanduser().is_file():
            raise InputError(f"there is no file {file}. Give an .npz with 'ids' and 'features'.")
        if (
            not (other := named.setdefault(file.stem, file))
            .expanduser()
            .samefile(file.expanduser())
        ):
            raise InputError(
                f"{other} and {file} would both be the method '{file.stem}'. Rename one, or list "
                "them under 'methods' with names of their own."
            )
        refuse_codes(
            first_values(file.expanduser()),
            f"the features in {file}",
            "If it does suit them, save them as floats. Otherwise write a protocol file or a "
            "method file that names them as 'features' and states a 'comparator'.",
        )
    return [{name: {"features": file, "comparator": "cosine"}} for name, file in named.items()]
