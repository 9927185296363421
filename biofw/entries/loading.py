"""The experiment that scores are an entry to. As a rule, no sample is opened for it.

A run leaves out pairs of identical samples, so a file of its scores may lack them. Only then is the
experiment loaded as a run loads it.
"""

import os

import numpy as np

from biofw.api import Array, Sample
from biofw.data.decoders.decoding import content_digest, decoded_as, decoded_digest
from biofw.engine.benchmark import Benchmark
from biofw.engine.cache.folder import run_disk
from biofw.engine.loading import cut_experiment, load_experiment
from biofw.engine.plan import Plan
from biofw.engine.stated_fingerprint import check_data
from biofw.entries.sample_files import are_at_hand
from biofw.results.experiment import Experiment


def checked_experiment(benchmark: Benchmark, data: str | os.PathLike[str] | None) -> Experiment:
    """Cut the folds, and refuse data that does not give the fingerprint that the file states."""
    benchmark.require_clean("a system that runs elsewhere would be scored on the clean ones")
    experiment = cut_experiment(benchmark, data)
    if benchmark.fingerprints:
        with run_disk(lasting=True) as disk:
            check_data(benchmark, experiment, data, disk, jobs=1)
    return experiment.compared


def may_be_left_out(
    pairs: Array, experiment: Experiment, benchmark: Benchmark, data: str | os.PathLike[str] | None
) -> bool:
    """Tell whether a run may leave out any of (pairs, 2), for having one content on both sides."""
    samples = experiment.samples
    if experiment.member_digests:  # Only `as_in_a_run` can tell, and it needs every member.
        has_mated = np.equal(*samples.codes("subject")[pairs].T).any()
        return bool(has_mated) and are_at_hand(cut_experiment(benchmark, data).samples)
    return are_at_hand(samples[pairs.ravel()]) and any(
        np.array_equal(_content(samples[first]), _content(samples[second]))
        for first, second in pairs.tolist()
    )


def as_in_a_run(benchmark: Benchmark, data: str | os.PathLike[str] | None) -> Experiment:
    """Return the experiment after all that a run takes out. It decodes every sample."""
    plan = Plan(load_experiment(benchmark, data), benchmark.protocol.build(), seed=0)
    with run_disk(lasting=True) as disk:
        plan.check_pictures(disk)
    return plan.experiment.compared


def _content(sample: Sample) -> "Array | str":
    if sample.features is not None:
        return sample.features
    return decoded_digest(decoded_as(None, sample, content_digest(sample)))
