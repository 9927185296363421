"""From a protocol file to an experiment: read the dataset, cut the folds, and check them."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from biofw.api import Array, Dataset, Fold, InputError, Listing, Members, Protocol
from biofw.components.calls import blaming
from biofw.components.declarations import needs_of, reads_samples
from biofw.components.recipe import Recipe, family, label
from biofw.data.data_folder import data_folder
from biofw.data.decoders.bit_depth import with_depths
from biofw.data.decoders.blanks import each_alone, repeated_blanks
from biofw.data.decoders.unreadable import UnreadableFileError
from biofw.data.digests import content_digests
from biofw.data.findings import DataFinding
from biofw.data.templates import modalities_held
from biofw.data.train_on import as_borrowed, numbered_alike, trained_on
from biofw.engine.benchmark import Benchmark
from biofw.engine.conditions import with_conditions
from biofw.engine.degrading import check_experiment, degradation_rules
from biofw.engine.guards.leaks import check_content, check_subjects
from biofw.engine.guards.repeats import without_repeats, without_self_pairs
from biofw.engine.guards.shared_members import without_shared_members
from biofw.engine.methods.forms import check_forms
from biofw.engine.methods.modality import check_modalities
from biofw.engine.methods.named import NamedMethod
from biofw.numerics.samples import Samples
from biofw.results.experiment import Experiment
from biofw.results.fingerprint import BY_IDS
from biofw.results.member_experiment import MemberExperiment
from biofw.results.protocol_files import written_with_files
from biofw.results.rules import rules_of
from biofw.trials.checks import check_fold, check_members
from biofw.trials.rules import rule_of


def load_experiment(
    benchmark: Benchmark, data: str | os.PathLike[str] | None, methods: Sequence[NamedMethod] = ()
) -> Experiment:
    """Read a benchmark's data and cut its folds, without leaks or repeated samples.

    Args:
        benchmark: The dataset and the protocol.
        data: The folder with a sub-folder for each dataset. By default, BIOFW_DATA.
        methods: Those to be run, so that a missing file of annotations is named at once.

    Returns:
        The experiment, with only the samples that some fold uses.
    """
    experiment = _experiment(benchmark, data, methods, read_dataset)
    if not experiment.samples.has_content:
        readers = [method.name for method in methods if reads_samples(method.recipe.build())]
        reader = f"the method '{readers[0]}'" if readers else "this command"
        other_fix = ", or give the method 'features'" * bool(readers)
        raise InputError(
            f"{reader} reads the samples, and {benchmark.name} has only their names. Say where "
            f"the files are in its 'dataset'{other_fix}."
        )
    try:
        experiment = replace(experiment, digests=content_digests(experiment.samples))
    except UnreadableFileError:
        _name_absent_file(experiment, benchmark.dataset.build())
        raise
    if benchmark.degradation:
        check_experiment(benchmark.degradation, experiment, benchmark.place / "degrade")
    check_forms(methods, experiment)
    content = experiment.content
    experiment = replace(experiment, blanks=repeated_blanks(experiment.samples, content))
    content = each_alone(content, experiment.blanks)
    return without_repeats(experiment, content, benchmark.protocol.build())


def cut_experiment(
    benchmark: Benchmark, data: str | os.PathLike[str] | None, methods: Sequence[NamedMethod] = ()
) -> Experiment:
    """Do what `load_experiment` does, without opening any sample. So it has no `digests`."""
    experiment = _experiment(benchmark, data, methods, list_dataset)
    # Whatever its content, no sample may be both tested and trained on, or search for itself.
    apart = np.arange(len(experiment.samples))
    check_content(experiment.samples, apart, experiment.folds, benchmark.protocol.build())
    if any(stated.startswith(BY_IDS) for stated in benchmark.fingerprints):
        benchmark.check(experiment)
    return experiment


def _experiment(
    benchmark: Benchmark,
    data: str | os.PathLike[str] | None,
    methods: Sequence[NamedMethod],
    read: Callable[[Dataset, str | os.PathLike[str] | None], Listing],
) -> Experiment:
    """Return the experiment with its subjects checked, and with no digests yet."""
    dataset: Dataset = benchmark.dataset.build()
    protocol: Protocol = benchmark.protocol.build()
    listing = read(dataset, data)
    _check_annotation_files(dataset, data, methods)
    experiment = _cut_into_folds(benchmark, dataset, listing, protocol)
    if experiment.pairs_are_listed:
        experiment = without_self_pairs(experiment)
    training = None
    if benchmark.train_on is not None:
        training = _as_training(read(benchmark.train_on.build(), data), listing)
        experiment = _with_other_training(
            experiment, benchmark.train_on, training, listing, protocol
        )
    used = _used(experiment)
    experiment = _only(used, experiment)
    samples = experiment.samples
    check_subjects(samples, experiment.folds, protocol)
    distractors = DataFinding.of(samples.column("id")[samples.distractors].tolist())
    experiment = experiment.noting({"distractors": distractors})
    if (members := listing.members) is not None:
        members = members if training is None else _with_borrowed(members, training)
        experiment = without_shared_members(MemberExperiment.of(experiment, members[used]))
    for method in methods:
        check_modalities(method, experiment)
    return experiment


def _as_training(training: Listing, listing: Listing) -> Listing:
    """Return what `train_on` lists as single samples, unless its templates join modalities."""
    if listing.members and training.members and modalities_held(training.members):
        return training
    return replace(training, samples=each_capture_once(training), members=None)


def _with_borrowed(members: Members, training: Listing) -> Members:
    """Return a dataset's templates, followed by those of `train_on`, or by its single samples."""
    borrowed = training.members or Members.alone(training.samples)
    both = Samples.of([*members.items, *map(as_borrowed, borrowed.items)])
    return members.followed_by(borrowed, both)


def _name_absent_file(experiment: Experiment, dataset: Dataset) -> None:
    """If the first sample that cannot be read is absent, say where it is listed."""
    for sample in experiment.samples if experiment.places else ():
        if sample.file and not os.path.isfile(sample.file):
            if experiment.places and (place := experiment.places(sample.id)):
                message = f"{place} names {sample.file}, which does not exist. {dataset.source}"
                raise InputError(message.strip())
            return


def _cut_into_folds(
    benchmark: Benchmark, dataset: Dataset, listing: Listing, protocol: Protocol
) -> Experiment:
    """Return the experiment as the protocol cuts it: unchecked, and with no digests yet."""
    # A protocol's default is not the user's word on what a label means.
    settled = protocol.junk_subjects if "junk" in benchmark.protocol_settings else ()
    refuse_doubts(listing, settled)
    if protocol.needs_subjects:
        _require_subjects(listing, label(protocol))
    samples = with_conditions(
        Samples.of(listing.samples), benchmark.conditions, benchmark.place / "conditions"
    )
    folds = _split(protocol, replace(listing, samples=samples))
    written, files = written_with_files(benchmark.protocol)
    experiment = Experiment(
        name=benchmark.name,
        dataset=benchmark.dataset.written(),
        protocol=written,
        protocol_files=files,
        rules=rules_of(protocol, written, files, folds[0].test, benchmark.version)
        | degradation_rules(benchmark.degradation),
        synthetic=dataset.synthetic,
        samples=samples,
        digests=None,
        folds=folds,
        outside_data=dataset.outside_data,
        pairs_are_listed=bool(listing.pair_splits),
        subjects_are_inferred=listing.subjects_are_inferred,
        places=listing.places,
    ).noting(_left_out(listing))
    if not protocol.junk_subjects:
        return experiment
    junk = samples.column("id")[samples.where("subject", protocol.junk_subjects)]
    return experiment.noting({"left_out_as_junk": DataFinding.of(junk.tolist())})


def _with_other_training(
    experiment: Experiment,
    train_on: Recipe,
    training: Listing,
    listing: Listing,
    protocol: Protocol,
) -> Experiment:
    """Return the experiment with another dataset as the training set of every fold."""
    dataset: Dataset = train_on.build()
    refuse_doubts(training)
    _require_subjects(training, "'train_on'")
    experiment = experiment.noting(_left_out(training))
    if protocol.subject_disjoint:
        experiment = experiment.noting(numbered_alike(training.samples, experiment.samples))
    both, folds = trained_on(
        list(training.samples),
        list(experiment.samples),
        experiment.folds,
        protocol.subject_disjoint,
        list(captures_of(listing)) if listing.members else None,
        list(captures_of(training)) if training.members else None,
    )
    return replace(
        experiment,
        samples=Samples.of(both),
        folds=folds,
        outside_data=experiment.outside_data | dataset.outside_data,
        train_on=train_on.written(),
        places=None,
    )


def refuse_doubts(listing: Listing, settled: Collection[str] = ()) -> None:
    """Refuse a subject that may stand for many people, unless the user has said what it is."""
    for subject, question in listing.doubts.items():
        if subject not in settled:
            raise InputError(question)


def _require_subjects(listing: Listing, user: str) -> None:
    if listing.subjects_are_inferred:
        raise InputError(
            f"{user} must know each sample's subject, and this dataset says only which of its "
            "listed pairs are mated. Test those pairs, or give the subjects in a manifest."
        )


def _split(protocol: Protocol, listing: Listing) -> list[Fold]:
    with blaming(protocol):
        folds = list(protocol.split(listing))
        if not folds:
            raise InputError("it gave no folds.")
        for fold in folds:
            check_fold(fold, len(listing.samples))
    return [fold.under(rule_of(protocol)) for fold in folds]


def _left_out(listing: Listing) -> dict[str, DataFinding]:
    return {cause: DataFinding.of(ids) for cause, ids in listing.left_out.items()}


def _used(experiment: Experiment) -> Array:
    """Return a mask of the samples that some fold has."""
    used = np.zeros(len(experiment.samples), bool)
    for fold in experiment.folds:
        used[fold.train.astype(int)] = used[fold.test.samples] = True
    return used


def _only(used: Array, experiment: Experiment) -> Experiment:
    """Keep the samples of a mask."""
    places = np.cumsum(used) - 1

    def new(old: Array) -> Array:
        # A list of millions of pairs comes in 32 bits, and is not copied.
        return old if old.dtype == np.int32 and used.all() else places[old.astype(int)]

    folds = [fold.renumbered(new) for fold in experiment.folds]
    if used.all():
        return replace(experiment, folds=folds)
    return replace(experiment, samples=experiment.samples[used], folds=folds)


def _check_annotation_files(
    dataset: Dataset, data: str | os.PathLike[str] | None, methods: Sequence[NamedMethod]
) -> None:
    """Refuse a method that needs an annotation whose file the dataset lacks."""
    folder, missing = dataset_folder(dataset, data), dict[str, Path]()
    for member in family(dataset):
        if isinstance(member, Dataset):
            missing.update(member.missing_annotations(folder).items())
    for method in methods if missing else ():
        for needed in sorted(needs_of(method.recipe.build())):
            if (annotation := needed.removeprefix("training-")) in missing:
                raise InputError(
                    f"the method '{method.name}' needs the {annotation} of each image, and there "
                    f"is no file {missing[annotation]}. {dataset.source}"
                )


def read_dataset(dataset: Dataset, data: str | os.PathLike[str] | None) -> Listing:
    """Return a dataset's checked listing, with `Samples` that know their bit depth."""
    listing = list_dataset(dataset, data)
    return _with_captures(listing, with_depths(captures_of(listing)))


def captures_of(listing: Listing) -> Samples:
    """Return the samples that have the content: a listing's own, or its templates' members."""
    return Samples.of(listing.members.items if listing.members else listing.samples)


def each_capture_once(listing: Listing) -> Samples:
    """Return `captures_of` a listing, with one that is in several templates only once."""
    captures = captures_of(listing)
    if listing.members is None:
        return captures
    return captures[np.sort(np.unique(captures.column("id"), return_index=True)[1])]


def _with_captures(listing: Listing, captures: Samples) -> Listing:
    if listing.members is None:
        return replace(listing, samples=captures)
    return replace(listing, members=listing.members.holding(captures))


def list_dataset(dataset: Dataset, data: str | os.PathLike[str] | None) -> Listing:
    """Return a dataset's checked listing, with `Samples` none of which has been opened."""
    folder = dataset_folder(dataset, data)
    with blaming(dataset):
        listing = dataset.read(folder)
        if not listing.samples:
            raise InputError(f"there are no samples in {folder}. {dataset.source}")
        samples = Samples.of(listing.samples)
        if len(set(ids := samples.column("id").tolist())) < len(ids):
            name, count = Counter(ids).most_common(1)[0]
            raise InputError(f"{count} samples have the id '{name}'.")
        listing = replace(listing, samples=samples)
        captures = captures_of(listing)
        if (embedded := captures.having("features")).any() and not embedded.all():
            raise InputError("some samples are images and some are features. Give all alike.")
        if listing.members is not None:
            check_members(listing.members, len(samples))
    return _with_captures(listing, captures)


def dataset_folder(dataset: Dataset, given: str | os.PathLike[str] | None) -> Path:
    """Return the folder that a dataset reads, within the `given` data folder or BIOFW_DATA."""
    data = data_folder(given)
    if dataset.folder is None:
        return data or Path.cwd()
    if data is None:
        raise InputError(
            f"{label(dataset)} needs a data folder that has a sub-folder '{dataset.folder}'. "
            f"Give it with --data or BIOFW_DATA. {dataset.source}"
        )
    folder = data / dataset.folder
    if not folder.is_dir():
        raise InputError(
            f"{label(dataset)} was not found: there is no folder {folder}. --data or BIOFW_DATA "
            f"names the folder that holds '{dataset.folder}'. {dataset.source}"
        )
    return folder
