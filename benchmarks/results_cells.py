"""What the template of docs/results.md can ask of one protocol."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from biofw.api import InputError
from biofw.messages import nearest
from biofw.metrics import difference
from biofw.reports.figures import number, probability
from biofw.results.fingerprint import BY_IDS
from biofw.results.result import Result
from biofw.settings.protocol_file import ProtocolFile
from results_record import Entry, Method, Record, entry_of, mismatch

NO_RESULT = "no result"


class Cells:
    """Each cell is text. Without a `metric`, it is of the protocol's first.

    Args:
        examples: The settings of methods that the file does not list, by name.
        by: More labels for each value of which to record the figures.
    """

    def __init__(
        self,
        file: ProtocolFile,
        record: Record,
        examples: Mapping[str, Mapping[str, Any]],
        by: Sequence[str],
    ) -> None:
        self.file, self.name, self.record, self.by = file, file.name, record, [*file.by, *by]
        self.listed = {method.name: method for method in file.methods([])}
        self.methods = list(self.listed)
        self.metric = file.protocol.build().metrics[0]
        self.faults: list[str] = []
        self.changes: list[str] = []
        self._wanted: dict[str, Method] = {**self.listed, **examples}
        self._given: dict[str, Result] = {}
        self._entries: dict[str, Entry] = {}

    def update(self, results: Sequence[Result]) -> None:
        """Record the results that are of this protocol file, and keep the other entries."""
        recorded = {
            name.partition("/")[2]: entry
            for name, entry in self.record.results.items()
            if name.startswith(f"{self.name}/")
        }
        unlike = {name: self._mismatch(name, entry) for name, entry in recorded.items()}
        kept = {name: entry for name, entry in recorded.items() if not unlike[name]}
        accepted = self._accepted(results)
        self._entries = kept | {name: entry for name, (_, entry) in accepted.items()}
        found = {entry["fingerprint"] for entry in self._entries.values()}
        by_ids = {each for each in found if each.startswith(BY_IDS)}
        if max(len(by_ids), len(found - by_ids)) > 1:
            self.faults.append(
                f"Refused all results of {self.name}: its figures would be of different samples or "
                f"folds ({', '.join(sorted(found))}). Give all of its methods from one copy of the "
                f"data, or drop the recorded ones with --forget {self.name}."
            )
            self._entries, accepted = kept, {}
        for name, (result, entry) in accepted.items():
            self._note_change(name, recorded.get(name), entry)
            self._given[name], self.record.results[f"{self.name}/{name}"] = result, entry
        self.faults += [
            f"Left out the recorded {self.name}/{name}: {why}. Run it again, or --forget it."
            for name, why in unlike.items()
            if why and name not in accepted
        ]

    def ours(self, method: str, metric: str | None = None) -> str:
        """The mean, with its standard error where there are several folds."""
        if (entry := self._entry(method)) is None:
            return NO_RESULT
        figures, metric = entry["figures"], metric or self.metric
        if metric not in figures:
            raise InputError(
                f"{self.name}/{method} has no figure '{metric}'. {nearest(metric, figures)}"
            )
        return figures[metric] or "no figure"

    def mean(self, method: str, metric: str | None = None) -> str:
        return self.ours(method, metric).partition(" ± ")[0]

    def published(self, method: str, metric: str | None = None, form: str = ".1%") -> str:
        figure = self.listed[method].published.get(metric or self.metric)
        return "" if figure is None else format(figure, form).removesuffix("%")

    def label(self, method: str) -> str:
        entry = self._entry(method)
        return f"`{method}`{' (transductive)' if entry and entry['transductive'] else ''}"

    def count(self, method: str, name: str) -> str:
        entry = self._entry(method)
        return f"{entry['counts'].get(name, 0):,}" if entry else f"({NO_RESULT})"

    def sweeps(self) -> dict[str, dict[Any, str]]:
        """For each swept method, the name of its result at each value."""
        found: dict[str, dict[Any, str]] = {}
        for method in self.listed.values():
            if method.sweep:
                found.setdefault(method.sweep.method, {})[method.sweep.value] = method.name
        return found

    def p(self, first: str, second: str, metric: str | None = None) -> str:
        """The test of `biofw compare`."""
        metric = metric or self.metric

        def test(one: Result, other: Result) -> str:
            distinct = one.experiment.distinct_trials
            p = probability(difference(one.metrics[metric], other.metrics[metric], distinct).p)
            return f"p < {p[1:]}" if p.startswith("<") else f"p = {p}"

        return self._derived(f"p for {metric}", [first, second], test) or "not tested"

    def interval(self, method: str) -> str:
        def bounds(result: Result) -> str:
            summary = result.metrics[self.metric]
            return " to ".join(number(each, summary.unit) for each in summary.interval or ())

        return self._derived(f"interval for {self.metric}", [method], bounds) or "not computed"

    def reported(self, method: str, name: str) -> str:
        """The range over the folds of a count that a method reports of its fit."""

        def extent(result: Result) -> str:
            counts = [int(report[name]) for report in result.reports]
            return f"{min(counts):,} to {max(counts):,}"

        return self._derived(name, [method], extent) or f"({NO_RESULT})"

    def _entry(self, method: str) -> Entry | None:
        if method not in self._wanted:
            raise InputError(
                f"the template names '{method}', which {self.name} does not list. "
                f"{nearest(method, self._wanted)}"
            )
        return self._entries.get(method)

    def _derived(self, what: str, methods: Sequence[str], compute: Callable[..., str]) -> Any:
        if None in [self._entry(method) for method in methods]:
            return None
        results = [self._given[method] for method in methods if method in self._given]
        names = [f"{self.name}/{method}" for method in methods]
        at_hand = len(results) == len(methods)
        value = self.record.derive(what, names, (lambda: compute(*results)) if at_hand else None)
        if value is None:
            self.faults.append(
                f"Left out the {what} in {self.name}. It needs the result folders of "
                f"{' and '.join(methods)} in one command."
            )
        return value

    def _mismatch(self, method: str, entry: Entry) -> str | None:
        return mismatch(entry, self.file, self._wanted.get(method))

    def _accepted(self, results: Sequence[Result]) -> dict[str, tuple[Result, Entry]]:
        runs: dict[str, list[tuple[Result, Entry]]] = {}
        for result in results:
            result = result.split_by([by for by in self.by if by in result.experiment.labels])
            entry = entry_of(result, self.file)
            if why := self._mismatch(result.method, entry):
                self.faults.append(f"Refused {result.folder}: {why}.")
            else:
                runs.setdefault(result.method, []).append((result, entry))
        accepted = {}
        for name, (first, *others) in runs.items():
            if all(entry["figures"] == first[1]["figures"] for _, entry in others):
                accepted[name] = first
            else:
                folders = " and ".join(str(result.folder) for result, _ in runs[name])
                self.faults.append(f"Refused {folders}: their figures differ. Give only one.")
        return accepted

    def _note_change(self, method: str, old: Entry | None, new: Entry) -> None:
        before = old["figures"] if old else {}
        moved = [name for name, figure in new["figures"].items() if before.get(name) != figure]
        if moved:
            was = f", and was {before[moved[0]]}" if moved[0] in before else ""
            figure = new["figures"][moved[0]]
            self.changes.append(f"{self.name}/{method}: {moved[0]} is {figure}{was}.")
