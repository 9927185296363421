"""Give methods the embeddings that they name, and the experiment on which each is to be run.

A method that reads no sample is run on the samples' ids alone, so their files need not exist. Its
figures are the same whichever methods are run beside it.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from biofw.api import Array, InputError, Method, Protocol
from biofw.components.declarations import reads_samples, supplied_files, uses_of
from biofw.components.recipe import Recipe
from biofw.data.digests import content_digests
from biofw.data.embeddings import read_embeddings, trained_on_any
from biofw.engine.graph.chunks import Embeddings
from biofw.engine.guards.equal_rows import equal_rows, row_marks, without_repeated_rows
from biofw.engine.guards.leaks import unseen
from biofw.engine.methods.chain import Chain
from biofw.engine.methods.modality import named_modalities, samples_read_from
from biofw.engine.methods.named import NamedMethod
from biofw.numerics.samples import Samples
from biofw.results.experiment import Experiment
from biofw.storage.nested import replaced


@dataclass(frozen=True, eq=False)
class Group:
    """Methods that are run on one experiment, with the embeddings that they name."""

    experiment: Experiment
    methods: list[NamedMethod]
    embeddings: dict[Path, Embeddings]

    def suits(self, experiment: Experiment, embeddings: Mapping[Path, Embeddings]) -> bool:
        """Tell whether a method may join it: it has these folds, and no other rows of a file."""
        agrees = (self.embeddings.get(file, rows) is rows for file, rows in embeddings.items())
        return experiment is self.experiment and all(agrees)


def group_of_readers(
    experiment: Experiment, protocol: Protocol, methods: Sequence[NamedMethod]
) -> Group:
    """Return methods that read the samples as one group. They may name embeddings too."""
    files: dict[Path, Array] = {}
    for method in (each.recipe.build() for each in methods):
        for file in supplied_files(method):
            files[file] = _rows_read(experiment, method, protocol, file) | files.get(file, False)
    embeddings = {file: embeddings_of(experiment, protocol, file, files[file]) for file in files}
    return Group(experiment, list(methods), embeddings)


def groups_of_readers(
    experiment: Experiment, protocol: Protocol, methods: Sequence[NamedMethod]
) -> list[Group]:
    """Return that group, but with folds of its own for a method whose embeddings have repeats."""
    embeddings = group_of_readers(experiment, protocol, methods).embeddings
    sharing: dict[Experiment, list[NamedMethod]] = {experiment: []}
    for method in methods:
        clean = _without_equal_rows(experiment, protocol, method.recipe.build(), embeddings)
        sharing.setdefault(clean, []).append(method)
    return [Group(clean, some, embeddings) for clean, some in sharing.items() if some]


def groups_on_embeddings(
    experiment: Experiment, protocol: Protocol, methods: Sequence[NamedMethod]
) -> list[Group]:
    """Read the embeddings of methods that read nothing else, and take out the repeats in them.

    Args:
        experiment: The samples and folds, with no content read.
        protocol: Its rules say which samples training must not meet.
        methods: The methods.

    Returns:
        As few groups as can be. A method whose embeddings have repeats has folds of its own.
    """
    read: dict[tuple[Path, bytes], Embeddings] = {}
    groups: list[tuple[bool, Group]] = []
    for method in methods:
        built, own = method.recipe.build(), {}
        trains = _trains(built, protocol, experiment)
        for file in supplied_files(built):
            needed = _rows_read(experiment, built, protocol, file)
            if (rows := (file, needed.tobytes())) not in read:
                read[rows] = embeddings_of(experiment, protocol, file, needed)
            own[file] = read[rows]
        clean = _without_equal_rows(experiment, protocol, built, own)
        alike = (group for its, group in groups if its == trains and group.suits(clean, own))
        if (group := next(alike, None)) is None:
            groups.append((trains, group := Group(clean, [], {})))
        group.methods.append(method)
        group.embeddings.update(own)
    return [group for _, group in groups]


def _without_equal_rows(
    experiment: Experiment,
    protocol: Protocol,
    method: Method,
    embeddings: Mapping[Path, Embeddings],
) -> Experiment:
    """Return the experiment without the repeats among the rows that a method reads."""
    clean, trains = experiment, _trains(method, protocol, experiment)
    for file in supplied_files(method):
        rows, needed = embeddings[file], _rows_read(experiment, method, protocol, file)
        content = equal_rows(rows.samples, rows.digests, needed)
        clean = without_repeated_rows(clean, file, content, protocol, trains)
    return clean


def embeddings_of(
    experiment: Experiment,
    protocol: Protocol,
    file: Path,
    needed: Array,
    marks: Callable[[Samples], Array | list[str]] = row_marks,
) -> Embeddings:
    """Return a file's row for each sample. It need have only those of the mask `needed`.

    The rows are known by their `marks`, which by default hold only beside a digest of the file.
    """
    ids = experiment.samples.column("id")[needed]
    names = ids.tolist()
    features = read_embeddings(file, names, where=experiment.places)
    tested = np.zeros(len(needed), bool)
    for fold in experiment.folds:
        tested[unseen(fold, protocol)] = True
    if seen := trained_on_any(file, names, tested[needed]):
        raise InputError(
            f"the features in {file} were learned from {len(seen):,} of the samples that "
            f"{experiment.name} tests, such as '{seen[0]}', so its figures would be too good. Run "
            "the method itself, which learns anew in each fold."
        )
    # Any other sample is never looked at, and borrows a neighbour's row.
    rows = np.maximum(np.cumsum(needed) - 1, 0)
    samples = Samples({"id": ids, "subject": ids, "features": features})
    return Embeddings(samples[rows].unlabelled(), np.asarray(marks(samples), "S64")[rows])


def samples_with_rows(experiment: Experiment, method: Method, protocol: Protocol) -> Array:
    """Return a mask of the samples that a method has input for. Its files may lack the others."""
    reads_all = not supplied_files(method) or _trains(method, protocol, experiment)
    needed = _needed(experiment, reads_all)
    if named := named_modalities(method):
        needed &= experiment.samples.where("modality", named)
    return needed


def as_content(
    experiment: Experiment, protocol: Protocol, method: NamedMethod
) -> tuple[Experiment, NamedMethod]:
    """Move a method's one file of embeddings to the samples, as a model that takes features needs.

    Returns:
        The experiment with those features as its content, and the method without `features`.
    """
    built = method.recipe.build()
    if reads_samples(built) or len(files := supplied_files(built)) > 1:
        method.place.fail(
            f"a model takes pictures or one kind of features, and '{method.name}' takes several."
        )
    rows = embeddings_of(experiment, protocol, files[0], _needed(experiment, True), content_digests)
    bare = experiment.samples.without_content()
    content = equal_rows(rows.samples, rows.digests, _needed(experiment, True))
    # Equal short codes are no repeats, so each gets the digest of its row and of its number.
    digests = (f"{row}{number}" for row, number in zip(rows.digests, content, strict=True))
    experiment = replace(
        experiment,
        samples=Samples(
            {**bare.columns, "features": rows.samples.column("features")}, bare.conditions
        ),
        digests=[hashlib.sha256(text.encode()).hexdigest() for text in digests],
        outside_data=uses_of(built, protocol).outside_data,
    )
    clean = without_repeated_rows(experiment, files[0], content, protocol, trains=True)
    return clean, replace(method, recipe=_without_features(method.recipe))


def _without_features(recipe: Recipe) -> Recipe:
    parameters = replaced(dict(recipe.parameters), Recipe, _without_features)
    if issubclass(recipe.component, Chain):
        parameters |= {"features": None, "pretrained": None}
    return Recipe(recipe.component, parameters)


def _trains(method: Method, protocol: Protocol, experiment: Experiment) -> bool:
    """Tell whether a method is fitted on the training samples, or its threshold is fixed there."""
    has_pairs = any(fold.train_pairs is not None for fold in experiment.compared.folds)
    return method.learns or (protocol.needs_threshold and has_pairs and method.threshold is None)


def _rows_read(experiment: Experiment, method: Method, protocol: Protocol, file: Path) -> Array:
    """Return a mask of the samples for which a method needs a row of one file."""
    needed = _needed(experiment, _trains(method, protocol, experiment))
    return np.asarray(needed & samples_read_from(file, method, experiment.samples))


def _needed(experiment: Experiment, with_training: bool) -> Array:
    needed = np.full(len(experiment.samples), with_training)
    for fold in experiment.folds:
        needed[fold.test.samples] = True
    return needed
