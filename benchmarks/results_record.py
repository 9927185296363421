"""The figures of stored results, in a JSON file that can be committed.

A result folder holds scores and sample ids, and stays on the machine that made it. Its entry here
has its figures as they are printed, and the settings that tell whether they still apply.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from biofw.api import KINDS, InputError
from biofw.components.place import Place
from biofw.components.recipe import Recipe
from biofw.components.resolving import resolve, resolve_method
from biofw.engine.methods.named import NamedMethod
from biofw.reports.figures import number
from biofw.results.result import Result
from biofw.settings.protocol_file import ProtocolFile
from biofw.storage.hashing import key

FORMAT = 1
SEED = 0
NOTE = "Written by benchmarks/results_page.py from result folders. Never edit it by hand."

Entry = dict[str, Any]
Method = NamedMethod | Mapping[str, Any]
"""A listed method, or the settings as typed in the file of one whose plugin is not bundled."""


class Record:
    """`results` are named PROTOCOL/METHOD. `derived` has what needs their scores, such as tests."""

    def __init__(self, file: Path) -> None:
        self.file = file
        try:
            stored = json.loads(file.read_bytes()) if file.exists() else {"format": FORMAT}
        except ValueError as error:
            raise InputError(f"{file} is damaged: {error}. Restore it from git.") from error
        if stored["format"] != FORMAT:
            raise InputError(f"{file} has format {stored['format']}, and this reads {FORMAT}.")
        self.results: dict[str, Entry] = stored.get("results", {})
        self.derived: dict[str, Entry] = stored.get("derived", {})

    def forget(self, name: str) -> None:
        """Remove one result, or all of a protocol's."""
        if not (found := [each for each in self.results if name in (each, each.split("/")[0])]):
            raise InputError(f"nothing is recorded as '{name}'. Give PROTOCOL or PROTOCOL/METHOD.")
        for each in found:
            del self.results[each]

    def derive(self, what: str, names: Sequence[str], compute: Callable[[], Any] | None) -> Any:
        """Compute and keep a value, or else return the kept one if it is of these very scores."""
        name = f"{what} of {' and '.join(names)}"
        if compute:
            scores = {each: self.results[each]["scores"] for each in names}
            self.derived[name] = {"value": compute(), "scores": scores}
        found = self.derived.get(name)
        return found["value"] if found and self._holds(found) else None

    def text(self) -> str:
        """Return the JSON with one entry to a line, so that two people's changes merge."""
        derived = {name: each for name, each in self.derived.items() if self._holds(each)}
        return (
            f'{{"format": {FORMAT}, "note": "{NOTE}",\n'
            f'"results": {{\n{_lines(self.results)}\n}},\n"derived": {{\n{_lines(derived)}\n}}}}\n'
        )

    def _holds(self, derived: Entry) -> bool:
        return all(
            self.results.get(name, {}).get("scores") == digest
            for name, digest in derived["scores"].items()
        )


def entry_of(result: Result, file: ProtocolFile) -> Entry:
    experiment = result.experiment
    figures = {
        name: " ± ".join(
            number(part, summary.unit) for part in (summary.mean, summary.sem) if part is not None
        )
        for name, summary in result.metrics.items()
    }
    return {
        "figures": figures,
        "counts": {name: count for name, count in result.counts.items() if count},
        "transductive": result.uses.transduction,
        "fingerprint": experiment.fingerprint[:12],
        "scores": key([(each.scores, each.threshold) for each in result.outcomes]).digest[:12],
        "seed": result.seed,
        "dataset": experiment.dataset,
        "train_on": experiment.train_on,
        "conditions": file.conditions if _has_conditions(result, file) else None,
        "protocol": experiment.protocol,
        "settings": result.settings,
    }


def mismatch(entry: Entry, file: ProtocolFile, method: Method | None) -> str | None:
    """Say why an entry is not a result of this method under this protocol file, if it is not."""
    if method is None:
        return "the protocol file lists no such method"
    if entry["seed"] != SEED:
        return f"its seed is {entry['seed']}, not the default {SEED}"
    if entry["conditions"] != file.conditions:
        return "its conditions are not the protocol file's"
    recipes = {"dataset": file.dataset, "train_on": file.train_on, "protocol": file.protocol}
    for name, recipe in recipes.items():
        if not _same(entry[name], recipe):
            return f"its '{name}' is not the protocol file's"
    stored = entry["settings"]
    if isinstance(method, NamedMethod):
        same = _same(stored, method.recipe)
    else:
        same = _agrees(stored, method)
    return None if same else "its method's settings are not the file's"


def _same(stored: Any, wanted: Recipe | None) -> bool:
    """A parameter that was added after a result was stored counts as its default."""
    if stored is None or wanted is None:
        return stored is wanted
    kind, place = wanted.component.kind, Place()
    try:
        recipe = resolve(kind, stored, place) if kind in KINDS else resolve_method(stored, place)
    except InputError:
        return False
    return bool(recipe.written() == wanted.written())


def _agrees(stored: Any, typed: Any) -> bool:
    """Tell whether stored settings, which are complete, have all that a method file gives."""
    if isinstance(stored, list):
        typed = typed if isinstance(typed, list) else [typed]
        return len(stored) == len(typed) and all(map(_agrees, stored, typed))
    if isinstance(stored, Mapping):
        typed = typed if isinstance(typed, Mapping) else {typed: {}}
        return all(name in stored and _agrees(stored[name], typed[name]) for name in typed)
    return bool(stored == typed)


def _has_conditions(result: Result, file: ProtocolFile) -> bool:
    """A result keeps its samples' labels, and not the rules that gave them."""
    samples = [each.labels for each in result.experiment.samples] if file.conditions else []
    for condition, values in file.conditions.items():
        if {each[condition] for each in samples if condition in each} != values.keys():
            return False
        for value, selector in values.items():
            labelled = [each for each in samples if each.get(condition) == value]
            selected = [
                each for each in samples if all(each.get(by) in selector[by] for by in selector)
            ]
            if labelled != selected:
                return False
            # A rule that was widened selects samples that the result does not hold.
            if any({each[by] for each in selected} != set(selector[by]) for by in selector):
                return False
    return True


def _lines(entries: Mapping[str, Entry]) -> str:
    compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    return ",\n".join(f"{compact(name)}:{compact(entries[name])}" for name in sorted(entries))
