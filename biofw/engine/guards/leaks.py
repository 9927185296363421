"""Refuse folds in which a method could meet the test in training, or a probe in the gallery."""

from collections.abc import Sequence

import numpy as np

from biofw.api import ROW_ANNOTATIONS, Array, Fold, InputError, Protocol, Sample, Trials
from biofw.messages import some
from biofw.numerics.samples import Samples
from biofw.trials.of_templates import OfTemplates


def check_subjects(samples: Samples, folds: Sequence[Fold], protocol: Protocol) -> None:
    """Refuse a fold that trains on a subject of its test, if the protocol forbids that."""
    if not protocol.subject_disjoint:
        return
    names, subjects = samples.coded("subject")
    for number, fold in enumerate(folds, 1):
        trained = subjects[fold.train]
        if len(shared := np.unique(trained[_among(trained, subjects[fold.test.samples])])):
            raise InputError(
                f"fold {number} is not subject-disjoint: training and test both have "
                f"{some(repr(names[subject]) for subject in shared)}."
            )


def check_content(
    samples: Samples, content: Array, folds: Sequence[Fold], protocol: Protocol
) -> None:
    """Refuse a fold in which a test image is in training too, or a probe's is in the gallery.

    Args:
        samples: All samples, to name the culprits.
        content: (samples,) integers that are equal for equal images.
        folds: The folds.
        protocol: Its rules say which samples training must not meet.
    """
    views = views_of(samples, protocol)
    if isinstance(folds[0].test, OfTemplates):
        # A template may repeat a frame. `shared_members` sees to two templates of one subject.
        views = samples.codes("subject")
    for number, fold in enumerate(folds, 1):
        check_training(samples, content, fold, number, protocol)
        probes, enrolled = fold.test.probes, fold.test.enrolled
        found = [(copy, probe) for probe, copy in searches_for_itself(fold.test, content, views)]
        if not protocol.probes_in_gallery:
            found += [(position, position) for position in probes[_among(probes, enrolled)]]
        _refuse(samples, found, f"both enrolled and a probe in fold {number}")


def check_training(
    samples: Samples, content: Array, fold: Fold, number: int, protocol: Protocol
) -> None:
    """Refuse a fold in which a test image is in training too. See `check_content`."""
    train, test = fold.train.astype(int), unseen(fold, protocol)
    test = test[_among(content[test], content[train])]
    train = train[_among(content[train], content[test])]
    _, here, there = np.intersect1d(content[train], content[test], return_indices=True)
    leaks = list(zip(train[here], test[there], strict=True))
    _refuse(samples, leaks, f"both in training and in the test of fold {number}")


def _refuse(samples: Samples, pairs: Sequence[tuple[int, int]], roles: str) -> None:
    if pairs:
        one, other = (_name(samples[position]) for position in pairs[0])
        what = f"{one} is" if one == other else f"{one} and {other} are the same image,"
        more = f" So are {len(pairs) - 1} more." * (len(pairs) > 1)
        raise InputError(f"{what} {roles}.{more} Remove one of the two.")


def searches_for_itself(test: Trials, content: Array, views: Array) -> list[tuple[int, int]]:
    """Return each probe that is compared with a gallery sample of its own content, and that one.

    Args:
        test: The search.
        content: (samples,) integers below the number of samples, equal for equal content.
        views: What `views_of` returns.
    """
    gallery = test.enrolled[np.bincount(content)[content[test.enrolled]] > 1]
    if not len(gallery):
        return []
    gallery = gallery[np.argsort(views[gallery], kind="stable")]
    # If any of a picture's gallery samples has another view than the probe, an extreme one has.
    copies = np.full(len(test.probes), -1)
    for ordered in (gallery, gallery[::-1]):
        pictures, firsts = np.unique(content[ordered], return_index=True)
        extremes = np.full(len(content), -1)
        extremes[pictures] = ordered[firsts]
        theirs = extremes[content[test.probes]]
        copies = np.where((theirs >= 0) & (views[theirs] != views[test.probes]), theirs, copies)
    return list(zip(test.probes[copies >= 0].tolist(), copies[copies >= 0].tolist(), strict=True))


def views_of(samples: Samples, protocol: Protocol) -> Array:
    """Return integers that are equal for a probe and a gallery sample that no figure compares."""
    if not protocol.probes_in_gallery or (protocol.tallying and protocol.tallying.kind == "pairs"):
        return np.arange(len(samples))  # At most, a sample's comparison with itself is left out.
    views = np.zeros(len(samples), np.intp)
    for name in ("subject", *ROW_ANNOTATIONS):
        codes = samples.codes(name)
        views = np.unique(views * (codes.max() + 1) + codes, return_inverse=True)[1]
    return views


def unseen(fold: Fold, protocol: Protocol) -> Array:
    """Return the samples that training must not meet."""
    may_train_on_gallery = len(fold.test.enrolled) and not protocol.subject_disjoint
    return fold.test.probes if may_train_on_gallery else fold.test.samples


def _among(codes: Array, others: Array) -> Array:
    return np.isin(codes, others, kind="table")


def _name(sample: Sample) -> str:
    return str(sample.file or sample.id)
