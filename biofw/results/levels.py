"""Results at several levels of a protocol's `degrade`. Each level is a board of its own."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from biofw.api import InputError
from biofw.results.experiment import Experiment
from biofw.results.folder import file_name
from biofw.results.result import Result, Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from biofw.results.leaderboard import Board


@dataclass(frozen=True, eq=False)
class Decline:
    """How one figure changes over boards that differ only in one number of their `degrade`.

    Args:
        protocol: The name of the protocol file.
        stage: The aligner that has the number.
        parameter: Which of its parameters that is.
        metric: What ranks the boards.
        levels: The board at each value, from the lowest.
        stages: All that is done to the probes, in words, with `*` for that number.
    """

    protocol: str
    stage: str
    parameter: str
    metric: str
    levels: Mapping[float, "Board"]
    stages: str

    @property
    def name(self) -> str:
        """The name of its plot, such as `degrade-blur-sigma`."""
        return file_name(f"degrade-{self.stage}-{self.parameter}")

    @property
    def experiment(self) -> Experiment:
        """That of the lowest level."""
        return next(iter(self.levels.values())).experiment

    @property
    def lines(self) -> dict[str, dict[float, Result]]:
        """Each method's results by level. Namesakes of other settings, files or code are apart."""
        lines: dict[tuple[str, ...], dict[float, Result]] = defaultdict(dict)
        for level, board in self.levels.items():
            methods = [_method_of(result, board) for result in board.results]
            for own, result in zip(methods, board.results, strict=True):
                # Rivals that nothing tells apart cannot be followed from one level to the next.
                lines[own if methods.count(own) == 1 else (result.method,)][level] = result
        seen, named = Counter[str](), {}
        for (method, *_), line in sorted(lines.items()):
            seen[method] += 1
            named[method + f" #{seen[method]}" * (seen[method] > 1)] = line
        return named

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the curve, in the axes `ax` or else in a new figure, and return the axes."""
        from biofw.reports.plots.board_plots import plot_decline

        return plot_decline(self, ax)

    def to_json(self) -> dict[str, Any]:
        """Return its entry in what `biofw leaderboard --json` prints, which points to boards."""
        names = {name: getattr(self, name) for name in ("protocol", "stage", "parameter", "metric")}
        levels = [
            {"value": level, "fingerprint": board.experiment.fingerprint}
            for level, board in self.levels.items()
        ]
        return {**names, "stages": self.stages, "levels": levels}


def _method_of(result: Result, board: "Board") -> tuple[str, ...]:
    """Return its name as it was run, without a board's mark for namesakes, and what it is."""
    names = {each.method for each in board.entered}
    name = result.method if result.method in names else result.method.rpartition(" (")[0]
    return name, json.dumps(result.settings, sort_keys=True), result.origin or ""


def declines(boards: Sequence["Board"]) -> list[Decline]:
    """Find the sweeps among some boards, whether their levels were run together or one by one."""
    found: dict[tuple[str, ...], dict[float, Board]] = defaultdict(dict)
    for board in boards:
        own = board.experiment
        for stage, parameter, level, others in _numbers(own.rules.get("degrade", [])):
            canonical = own.by_pixels or own.by_bytes or own.by_ids
            rules = {name: rule for name, rule in own.rules.items() if name != "degrade"}
            rest = json.dumps([canonical.parts, rules, others], sort_keys=True)
            found[own.name, stage, parameter, board.metric, _in_words(others), rest][level] = board
    return [
        Decline(protocol, stage, parameter, metric, dict(sorted(levels.items())), stages)
        for (protocol, stage, parameter, metric, stages, _), levels in found.items()
        if len(levels) > 1
    ]


def degradation_in_words(experiment: Experiment) -> str:
    """Say what was done to the probes, as in 'blur(sigma=2), jpeg(quality=20)', if anything."""
    return _in_words(experiment.rules.get("degrade", []))


def _in_words(stages: Sequence[Mapping[str, Any]]) -> str:
    return ", ".join(
        f"{name}({', '.join(f'{key}={_plain(value)}' for key, value in settings.items())})"
        for stage in stages
        for name, settings in stage.items()
    )


def _plain(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _numbers(stages: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, str, float, list[Any]]]:
    """Yield each parameter that is a number: its stage, its name, its value, and all the rest."""
    for index, stage in enumerate(stages):
        for name, settings in stage.items():
            for parameter, value in settings.items():
                if type(value) in (int, float):
                    without = {name: {**settings, parameter: "*"}}
                    yield name, parameter, value, [*stages[:index], without, *stages[index + 1 :]]


@dataclass(frozen=True, eq=False, repr=False)
class RunOfLevels(Run):
    """A run of a protocol that sweeps its `degrade`. Its `results` are those of every level.

    Args:
        levels: The run at each level, by a name such as 'sigma=2'.
    """

    levels: Mapping[str, Run]

    @classmethod
    def of(cls, levels: Mapping[str, Run]) -> "RunOfLevels":
        """Join runs. A method that failed is named with its level."""
        results = [
            result
            if isinstance(result, Result)
            else replace(result, error=f"at {name}, {result.error}")
            for name, run in levels.items()
            for result in run.results
        ]
        return cls(next(iter(levels.values())).experiment, results, levels)

    @property
    def fingerprint(self) -> str:
        """Each level has its own, so this raises `InputError`."""
        raise self._choose_a_level(".fingerprint")

    def __getitem__(self, method: str) -> Result:
        raise self._choose_a_level(f"[{method!r}]")

    def with_metrics(self, names: Sequence[str]) -> "RunOfLevels":
        return self.of({name: run.with_metrics(names) for name, run in self.levels.items()})

    def to_json(self) -> dict[str, Any]:
        levels = {name: run.to_json() for name, run in self.levels.items()}
        return {"protocol": self.protocol, "levels": levels}

    def to_frame(self) -> Any:
        frame = super().to_frame()
        frame.insert(0, "level", [name for name, run in self.levels.items() for _ in run.results])
        return frame

    def _choose_a_level(self, access: str) -> InputError:
        example = f".levels[{next(iter(self.levels))!r}]{access}"
        return InputError(f"this run has {len(self.levels)} levels. Choose one, as in {example}.")
