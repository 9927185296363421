"""`biofw embed`: write a method's features in the form that `--features` reads."""

import os
from pathlib import Path

import numpy as np

from biofw.api import InputError
from biofw.data.embeddings import TRAINED
from biofw.engine.cache.keys import forget_sources
from biofw.engine.embedding import Embedded, embedded
from biofw.engine.execution.budget import Budget
from biofw.engine.execution.options import WorkerOptions
from biofw.engine.run import RunOptions
from biofw.messages import some
from biofw.registry import warn_of_broken_plugins
from biofw.settings.protocol_file import read_protocol
from biofw.storage.atomic import draft_folder


def write_features(
    protocol: str,
    method: str,
    out: Path,
    *,
    fold: int | None = None,
    data: str | None = None,
    jobs: int | None = None,
    seed: int = 0,
    cache: bool = True,
    force: bool = False,
) -> Embedded:
    """Write an .npz of `ids` and `features`, and return what it holds.

    Args:
        protocol: A protocol's name, or a file.
        method: A name that the protocol lists, or a method file.
        out: The file to write.
        fold: Whose training set the method's stages learn from, counted from 1.
        data: As in `biofw.run`, like `jobs`, `seed` and `cache`.
        force: Whether `out` may be replaced.
    """
    if out.suffix.lower() != ".npz" or out.is_dir():
        raise InputError(f"--out must name a file that ends in .npz, not {out}.")
    if os.path.lexists(out) and not force:
        raise InputError(f"{out} exists. Choose another name, or give --force.")
    warn_of_broken_plugins()
    forget_sources()
    file = read_protocol(protocol)
    file.require_clean("a file of embeddings has one row for a sample, whichever side it is on")
    if len(methods := file.methods([method], data)) > 1:
        names = some([each.name for each in methods])
        raise InputError(f"'{method}' is a sweep of several methods: {names}. Give one value.")
    options = RunOptions(
        data=data,
        out=None,
        seed=seed,
        by=(),
        cache=cache,
        progress=True,
        workers=WorkerOptions(jobs),
        budget=Budget.of(None),
        budget_is_stated=False,
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    with draft_folder(out.parent) as folder:  # A folder that cannot be written is told at once.
        made = embedded(file, methods[0], fold, options)
        arrays = {"ids": made.ids.astype(str), "features": made.features}
        arrays |= {} if made.trained is None else {TRAINED: made.trained}
        np.savez(draft := folder / "features.npz", allow_pickle=False, **arrays)
        draft.replace(out)
    return made
