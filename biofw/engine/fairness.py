"""Refuse folds, and methods, that would make a test unfair."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from biofw.api import Array, Block, Fold, InputError, Method, Points, Protocol, Sample
from biofw.engine.declarations import LEVELS, needs_of, supervision_of
from biofw.engine.search import Search
from biofw.messages import some
from biofw.numerics.samples import Samples
from biofw.settings.protocol_file import NamedMethod
from biofw.settings.recipe import family, label

log = logging.getLogger("biofw")
_LABELS = {"none": "no labels", "pairs": "labelled pairs", "identities": "identities"}


def check_method(method: NamedMethod, protocol: Protocol, folds: Sequence[Fold]) -> None:
    """Check that the protocol grants all that a method declares."""
    instance = method.recipe.build()
    chains: Sequence[Any] = instance.candidates if isinstance(instance, Search) else [instance]
    if any(chain.comparator is None for chain in chains) and not all(
        isinstance(fold.test, Points) for fold in folds
    ):
        method.place.fail(f"the method '{method.name}' needs a 'comparator'.")
    if any(chain.pairs for chain in chains) and protocol.supervision != "identities":
        log.warning("this protocol grants no identities, so '%s' draws no 'pairs'.", method.name)
    level = supervision_of(instance)
    if LEVELS.index(level) > LEVELS.index(protocol.supervision):
        part = next(each for each in family(instance) if each.supervision == level)
        method.place.fail(
            f"in the method '{method.name}', {label(part)} learns from {_LABELS[level]}, "
            f"and this protocol grants {_LABELS[protocol.supervision]} only."
        )
    for annotation in sorted(needs_of(instance) - set(protocol.grants)):
        part = next(each for each in family(instance) if annotation in each.needs)
        reader = "'modalities'" if isinstance(part, Method) else label(part)
        method.place.fail(
            f"in the method '{method.name}', {reader} needs the annotation '{annotation}', "
            "which this protocol does not grant. If the dataset has it, add it to 'grants'."
        )


def check_subjects(samples: Samples, folds: Sequence[Fold], protocol: Protocol) -> None:
    if not protocol.subject_disjoint:
        return
    names, subjects = samples.coded("subject")
    for number, fold in enumerate(folds, 1):
        trained = subjects[fold.train]
        if len(shared := np.unique(trained[_among(trained, subjects[tested(fold)])])):
            raise InputError(
                f"fold {number} is not subject-disjoint: training and test both have "
                f"{some(repr(names[subject]) for subject in shared)}."
            )


def check_content(
    samples: Samples, content: Array, folds: Sequence[Fold], protocol: Protocol
) -> None:
    """Check that no method has met a test image already. Equal images have equal `content`."""

    def refuse_shared(first: Array, second: Array, roles: str) -> None:
        second = second[_among(content[second], content[first])]
        first = first[_among(content[first], content[second])]
        _, here, there = np.intersect1d(content[first], content[second], return_indices=True)
        if len(here):
            one, other = (_name(samples[first[here[0]]]), _name(samples[second[there[0]]]))
            what = f"{one} is" if one == other else f"{one} and {other} are the same image,"
            more = f" So are {len(here) - 1} more." * (len(here) > 1)
            raise InputError(f"{what} {roles}.{more} Remove one of the two.")

    for number, fold in enumerate(folds, 1):
        test = fold.test
        may_train_on_gallery = isinstance(test, Block) and not protocol.subject_disjoint
        unseen = test.probes if may_train_on_gallery else tested(fold)
        refuse_shared(fold.train, unseen, f"both in training and in the test of fold {number}")
        if isinstance(test, Block):
            for gallery, probes in _counted_copies(samples, content, test, protocol):
                refuse_shared(gallery, probes, f"both enrolled and a probe in fold {number}")


def _counted_copies(
    samples: Samples, content: Array, test: Block, protocol: Protocol
) -> Iterator[tuple[Array, Array]]:
    """Yield the gallery samples and probes that must not be the same image."""
    if not protocol.probes_in_gallery:
        yield test.gallery, test.probes
        return
    views = np.zeros(len(samples), np.intp)
    for name in ("subject", "camera", "modality"):
        codes = samples.codes(name)
        views = np.unique(views * (codes.max() + 1) + codes, return_inverse=True)[1]
    if protocol.tallying and protocol.tallying.kind == "pairs":
        views = np.arange(len(samples))  # Only a sample's comparison with itself is left out.
    lowest, highest = np.full(len(samples), len(samples)), np.full(len(samples), -1)
    np.minimum.at(lowest, content[test.gallery], views[test.gallery])
    np.maximum.at(highest, content[test.gallery], views[test.gallery])
    own, its = views[test.probes], content[test.probes]
    for probe in test.probes[(lowest[its] < own) | (highest[its] > own)]:
        copies = test.gallery[content[test.gallery] == content[probe]]
        yield copies[views[copies] != views[probe]], np.array([probe])


def tested(fold: Fold) -> Array:
    """Return the samples of a fold's test, each once and in order."""
    return np.flatnonzero(np.bincount(np.concatenate(list(vars(fold.test).values())).astype(int)))


def _among(codes: Array, others: Array) -> Array:
    return np.isin(codes, others, kind="table")


def _name(sample: Sample) -> str:
    return str(sample.file or sample.id)
