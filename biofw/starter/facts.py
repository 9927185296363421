"""What a task's template can ask about the data."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median

from biofw.api import Form
from biofw.data.forms import usual_form
from biofw.numerics.samples import Samples


@dataclass(frozen=True)
class Facts:
    """Counts of some samples' subjects and labels, from which a template chooses its settings."""

    samples: Samples
    shapes: Mapping[str, tuple[int, ...]]
    """The shape of each image, by id."""
    clip_rates: Mapping[str, int] = field(default_factory=dict)
    """The sample rate of each usable clip, by id."""

    @property
    def form(self) -> Form:
        """What the samples are."""
        return usual_form(self.samples)

    @cached_property
    def rates(self) -> set[int]:
        """The sample rates of the usable clips."""
        return set(filter(None, map(self.clip_rates.get, self.samples.column("id"))))

    @cached_property
    def subjects(self) -> Counter[str]:
        """How many samples each subject has."""
        return self._counts("subject")

    @property
    def repeated(self) -> int:
        """How many subjects have two samples or more."""
        return sum(count > 1 for count in self.subjects.values())

    @cached_property
    def labels(self) -> dict[str, Counter[str]]:
        """How many samples have each value of each label."""
        return {name: self._counts(name) for name in self.samples.label_names}

    def values(self, label: str) -> list[str]:
        """Return the values that the samples have for a label, in order."""
        return sorted(self._counts(label))

    def having(self, name: str) -> int:
        """Count the samples that have a label, or 'box', 'landmarks' or 'features'."""
        if name in ("box", "landmarks", "features"):
            return int(self.samples.having(name).sum())
        return self._counts(name).total()

    def all_have(self, name: str) -> bool:
        """Tell whether every sample has what `having` counts."""
        return self.having(name) == len(self.samples)

    def where(self, label: str, values: Collection[str]) -> "Facts":
        """Return the facts of the samples that have one of these values, which perhaps none has."""
        return replace(self, samples=self.samples[self.samples.where(label, values)])

    def without(self, label: str, values: Collection[str]) -> "Facts":
        """Return the facts of the samples that `where` leaves out."""
        return replace(self, samples=self.samples[~self.samples.where(label, values)])

    @property
    def people(self) -> "Facts":
        """The samples that are not distractors."""
        return replace(self, samples=self.samples[~self.samples.distractors])

    @property
    def distractors(self) -> int:
        """How many samples are distractors."""
        return int(self.samples.distractors.sum())

    def shares_subjects_with(self, other: "Facts") -> bool:
        """Tell whether anybody has samples both here and there."""
        return not self.subjects.keys().isdisjoint(other.subjects)

    def best_probes(self, label: str) -> tuple[str, int]:
        """Return the value that most subjects have along with another, and how many they are."""
        columns = (self.samples.label(name).tolist() for name in ("subject", label))
        seen = set(zip(*columns, strict=True))
        kinds = Counter(subject for subject, _ in seen)
        counts = Counter(value for subject, value in seen if kinds[subject] > 1 and value)
        return max(sorted(counts.items()), key=lambda item: item[1], default=("", 0))

    def size(self, pixels: int, boxes: bool = False) -> list[int]:
        """Return a [width, height] of about this many pixels, in the usual proportions."""
        ratios = (
            sample.box[2] / sample.box[3]
            if boxes and sample.box is not None
            else self.shapes[sample.id][1] / self.shapes[sample.id][0]
            for sample in self.samples
        )
        ratio = min(max(median(ratios), 1 / 8), 8)
        return [round((pixels * ratio) ** 0.5), round((pixels / ratio) ** 0.5)]

    def _counts(self, label: str) -> Counter[str]:
        return Counter(filter(None, self.samples.label(label).tolist()))
