"""A model's file: JSON and plain arrays in a zip, which is read without unpickling anything."""

import logging
import operator
import os
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from biofw.api import Array, InputError, Method
from biofw.components.recipe import family
from biofw.components.versions import distributions_of, library_versions
from biofw.engine.cache.keys import watch_plugins
from biofw.engine.methods.tuning import ParameterSearch
from biofw.models.contents import Contents
from biofw.models.model import About, Model
from biofw.models.reference_scores import Reference, check_reference
from biofw.storage import npz
from biofw.storage.atomic import draft_folder

FORMAT = 1
KIND = "biofw model"

log = logging.getLogger("biofw")


def write(
    stream: IO[bytes],
    about: About,
    method: Any,
    files: Mapping[str, Array],
    reference: Reference | None,
) -> None:
    """`method` and `files` are what `Contents` made of a fitted method."""
    document = {"kind": KIND, "format": FORMAT, "about": about.model_dump(), "reference": reference}
    npz.write(stream, {**document, "method": method, "files": dict(files)})
    stream.flush()


def load_model(file: str | os.PathLike[str]) -> Model:
    """Open a file that `biofw train` wrote. The plugins of its method must be installed."""
    watch_plugins()  # What a plugin reads as it loads goes into a kept gallery's templates.
    model, reference = read_model(Path(file))
    try:
        if reference:
            check_reference(model.method, reference)
    except InputError as error:
        raise InputError(f"the model {file} cannot be used: {error}") from error
    except npz.DAMAGE as error:
        raise InputError(f"the model {file} is damaged. Train it again.") from error
    return model


def read_model(file: Path) -> tuple[Model, Reference | None]:
    """Return a model, and the scores that it should give, without checking that it does."""
    stored, contents = _read(file), None
    try:
        about = About.model_validate(stored["about"], strict=True)
        method = (contents := Contents(stored["files"])).revived(stored["method"])
        if not isinstance(method, Method):
            raise ValueError("it holds no method")
        if isinstance(method, ParameterSearch) and not (
            0 <= operator.index(method.chosen_) < len(method.candidates)
        ):
            raise ValueError("its search chose no candidate")
    except (*npz.DAMAGE, AttributeError) as error:
        if contents:
            contents.close()
        if isinstance(error, InputError):
            raise InputError(f"the model {file} cannot be used: {error}") from error
        raise InputError(f"the model {file} is damaged. Train it again.") from error
    weakref.finalize(method, contents.close)
    _warn_of_other_versions(method, about)
    return Model(about, method), stored.get("reference")


@contextmanager
def replacing(out: Path, force: bool) -> Iterator[IO[bytes]]:
    """Yield a file that becomes `out` if all goes well. Only its owner can read it."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name the model's file, as in {out / 'model.npz'}.")
    if out.exists() and not force:
        raise InputError(f"{out} exists already. Choose another name, or replace it with --force.")
    with ExitStack() as stack:
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
            folder = stack.enter_context(draft_folder(out.parent))
        except OSError as error:
            raise InputError(f"cannot write the model to {out}: {error.strerror}.") from error
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as stream:
            yield stream
        os.replace(stream.name, out)


def _read(file: Path) -> dict[str, Any]:
    not_a_model = f"{file} is not a whole model file. `biofw train` writes one."
    try:
        stored = dict(npz.read(file))
        kind, version = stored["kind"], stored["format"]
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"cannot read the model {file}: {error.strerror}.") from error
    except npz.DAMAGE as error:
        raise InputError(not_a_model) from error
    if not isinstance(kind, str) or kind != KIND or type(version) is not int:
        raise InputError(not_a_model)
    if version != FORMAT:
        raise InputError(
            f"{file} has model format {version}, and this biofw reads {FORMAT}. Upgrade biofw."
        )
    return stored


def _warn_of_other_versions(method: Method, about: About) -> None:
    names = {name for member in family(method) for name in distributions_of(type(member))}
    now = library_versions(names)
    for name in sorted(each.lower() for each in names):
        if about.versions.get(name, now[name]) != now[name]:
            log.warning(
                "the model was trained with %s %s, and this is %s. Its scores may differ.",
                *(name, about.versions[name], now[name]),
            )
