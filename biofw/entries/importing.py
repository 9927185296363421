"""`biofw import`: make a result from scores that were computed elsewhere."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from biofw.api import InputError, Outcome, Protocol
from biofw.components.declarations import Uses
from biofw.components.versions import distributions_of, library_versions
from biofw.engine.benchmark import Benchmark
from biofw.entries.comparisons import tests_of
from biofw.entries.direction import reversed_auc
from biofw.entries.loading import as_in_a_run, checked_experiment, may_be_left_out
from biofw.entries.matching import Matched, MissingTrialsError, matched
from biofw.entries.scales import scales_differ
from biofw.entries.score_rows import ScoreRows, score_rows
from biofw.evaluation.conditions import conditions_of
from biofw.evaluation.thresholds import decided_by_other_folds
from biofw.messages import counted
from biofw.results.experiment import Experiment
from biofw.results.folder import check_writable, save
from biofw.results.result import Result
from biofw.scores.reading import read_unlabelled
from biofw.settings.protocol_file import read_protocol

log = logging.getLogger("biofw")
PathLike = str | os.PathLike[str]
_IGNORED = "the protocol does not count %s of %s."
_ON_TRUST = (
    "this protocol permits no outside data, and '%s' is ranked on trust that it used none. "
    "Say so with --no-pretrained, or else import it with --pretrained."
)
_NO_THRESHOLD = (
    "'%s' has no accuracy or hter. Their threshold must come from other scores than those that it "
    "decides, and %s."
)


def import_scores(
    scores: PathLike,
    protocol: PathLike | Mapping[str, Any],
    name: str,
    *,
    data: PathLike | None = None,
    out: PathLike | None = None,
    distance: bool | None = None,
    pretrained: bool | None = None,
    transductive: bool = False,
    by: Sequence[str] = (),
    metrics: Sequence[str] = (),
    **layout: Any,
) -> Result:
    """Make a result from a score for each of a protocol's trials.

    Args:
        scores: A file with a probe, a reference and a score in each row, under the samples' ids or
            their blind names. An empty score or NaN is a comparison that failed.
        protocol: A protocol's name, a file, or a mapping with a file's content.
        name: The method's name on a board.
        data: The folder with one sub-folder per dataset. By default, `$BIOFW_DATA`.
        out: Where to write the result's folder. By default, nowhere.
        distance: Whether lower is more alike. By default it is not, and scores that then do clearly
            worse than chance are refused. With False they are taken.
        pretrained: Whether the method learned from outside data. By default, it is taken to have
            done so exactly where the protocol permits that.
        transductive: Whether a score depends on test samples other than its own two.
        by: Labels of the probes, for each value of which to give the figures too.
        metrics: The names of metrics to give beside the protocol's.
        layout: How to read the file: `format`, which may be "matrix", `columns`, `label`, `score`
            and `mated_label`, as `biofw metrics` takes them.

    Raises:
        InputError: If the file does not give each trial one score, or contradicts the protocol.
    """
    if not name.strip() or not name.isprintable():
        raise InputError(f"--name must be one line of text, not {name!r}.")
    benchmark = read_protocol(protocol)
    rules: Protocol = benchmark.protocol.build()
    experiment, by = checked_experiment(benchmark, data), [*benchmark.by, *_several(by)]
    conditions_of(experiment.samples, by)  # What is wrong with these is told before the reading.
    tests_of(experiment)
    rows = score_rows(read_unlabelled(scores, **layout), experiment)
    experiment, found = _covered(rows, experiment, benchmark, data)
    if found.ignored and rows.blind_names is None:
        log.warning(_IGNORED, counted(found.ignored, "row"), rows.file.name)
    del rows  # The figures need the memory.
    outcomes = _outcomes(found, experiment, os.fspath(scores), distance)
    if pretrained is None:
        pretrained = "outside-data" in rules.permits
        if not pretrained and not experiment.outside_data:
            log.warning(_ON_TRUST, name)
    fitted = scales_differ(outcomes, experiment.samples)
    result = Result(
        method=name,
        experiment=experiment,
        outcomes=_with_thresholds(outcomes, experiment, rules, name, fitted),
        protocol=rules,
        settings={"scores": Path(scores).name, "distance": bool(distance)},
        uses=Uses("none", (), transductive, pretrained, "scores").on(experiment.outside_data),
        permits=tuple(rules.permits),
        published={},
        failed_samples={},
        timings={},
        template_bytes=None,
        reports=[{} for _ in outcomes],
        sweep=None,
        seed=0,
        versions=library_versions({"biofw", *distributions_of(type(rules))}),
        fitted=fitted,
    )
    result = result.split_by(by).checked()
    with_more = result.with_metrics(_several(metrics))
    if out is None:
        return with_more
    check_writable(Path(out))
    return with_more.saved_in(save(result, Path(out)))


def _covered(
    rows: ScoreRows, experiment: Experiment, benchmark: Benchmark, data: PathLike | None
) -> tuple[Experiment, Matched]:
    """Return the experiment whose trials a file covers: as it is cut, or as a run leaves it."""
    try:
        return experiment, matched(rows, experiment)
    except MissingTrialsError as error:
        are_listed = len(experiment.folds[0].test.listed_pairs)
        if not (are_listed and may_be_left_out(error.pairs, experiment, benchmark, data)):
            raise
    experiment = as_in_a_run(benchmark, data)
    return experiment, matched(rows, experiment)


def _outcomes(
    found: Matched, experiment: Experiment, where: str, distance: bool | None
) -> list[Outcome]:
    """Return each fold with its scores, of which higher is more alike."""
    if all(np.isnan(each).all() for each in found.scores):
        raise InputError(f"{where} has no score that is a number. Fill in its column of scores.")
    outcomes = [
        Outcome(fold, -each if distance else each)
        for fold, each in zip(experiment.folds, found.scores, strict=True)
    ]
    if distance is not False and (auc := reversed_auc(outcomes, experiment.samples)) is not None:
        kind, fix = (
            ("distances", "If higher means more alike, leave out --distance.")
            if distance
            else ("similarities", "If lower means more alike, give --distance.")
        )
        raise InputError(
            f"as {kind}, the scores in {where} do clearly worse than chance, with an AUC of "
            f"{auc:.3f}. {fix} With --no-distance, higher is more alike whatever the figures."
        )
    return outcomes


def _with_thresholds(
    outcomes: list[Outcome], experiment: Experiment, protocol: Protocol, name: str, fitted: bool
) -> list[Outcome]:
    """Where a run would have thresholds, take each fold's from the other folds, or say why not."""
    folds, subjects = experiment.folds, experiment.samples.codes("subject")
    from_training = protocol.needs_threshold and all(f.train_pairs is not None for f in folds)
    if not (from_training or protocol.threshold_from_other_folds):
        return outcomes
    if len(folds) == 1:
        why = "the protocol has one fold"
    elif not (protocol.threshold_from_other_folds or experiment.distinct_trials):
        why = "the folds share trials"
    elif fitted and not protocol.threshold_from_other_folds:
        why = "its folds' scores are on different scales"
    elif any(len(np.unique(fold.test.mated(subjects))) < 2 for fold in folds):
        why = "a fold has only one class of pairs"
    else:
        return decided_by_other_folds(protocol, experiment.samples, outcomes)
    log.warning(_NO_THRESHOLD, name, why)
    return outcomes


def _several(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
