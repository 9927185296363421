"""Names for the columns of a table that has no header, from what they hold.

Every column must have a role, and a layout is chosen only when no other fits. Otherwise the error
shows a row and the names that would settle it.
"""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from biofw.api import Array, InputError
from biofw.data import Table
from biofw.data.tables import labels
from biofw.data.tables.ids import whole_numbers_plainly
from biofw.data.tables.values import is_number, is_number_or_missing, together
from biofw.scores.formats import asvspoof
from biofw.scores.formats.identities import are_extreme
from biofw.scores.formats.request import FIXED_FORMATS, SKIPPED, Request

Names: TypeAlias = tuple[str, ...]

_IDS, _LABEL, _SCORE = ("first", "second"), ("label",), ("score",)
_BOB = FIXED_FORMATS["bob-4col"], FIXED_FORMATS["bob-5col"]
_MUCH_CLOSER = 1.2
"""How much better other columns must explain the scores before bob's layout is doubted."""
_FEWEST_FOR_A_PATTERN = 20
"""In fewer rows, a column may count upwards or have two values by chance."""


def column_names(table: Table, request: Request) -> list[str]:
    """Return a name for each column. One that is empty, or is pandas's index, is named ''."""
    content = _Content(table, request.mated_label)
    if request.format in FIXED_FORMATS:
        chosen: Names = FIXED_FORMATS[str(request.format)]
        if len(chosen) != len(content.places):
            raise InputError(
                f"{first_row(table)}: {len(content.places)} fields do not fit "
                f"{request.format}, which is `{' '.join(chosen)}`. Check the line, or give "
                "--columns."
            )
    elif request.truth or request.ids:
        chosen = _the_only_fit(content, request)
    else:
        chosen = _list_of_scores(content)
    names = dict(zip(content.places, chosen, strict=True))
    return [names.get(column, "") for column in range(table.width)]


def first_row(table: Table) -> str:
    """Show a table's first row, with its place, for a message."""
    return f"{table.where(0)}: {table.dialect.delimiter.join(table.head[0])[:80]!r}"


def _the_only_fit(content: "_Content", request: Request) -> Names:
    candidates = [each for each in _candidates(request) if len(each) == len(content.places)]
    # A few bad cells must not pass the choice to another layout. Reading names their lines.
    for share in (0.9, 0.5):
        if fitting := [names for names in candidates if content.fits(names, share)]:
            break
    for is_doubtful in (content.has_fractions_as_ids, content.has_stray_labels):
        fitting = [names for names in fitting if not is_doubtful(names, fitting)] or fitting
    if len(fitting) > 1:
        fitting = [names for names in fitting if not content.contradicts_itself(names)]
    if any(content.explains_equal_ids(names) for names in fitting if len(fitting) > 1):
        fitting = [names for names in fitting if names not in _BOB]
    choosable = [names for names in fitting if SKIPPED not in names or names in asvspoof.ALL]
    if len(fitting) == 1 and choosable:
        return choosable[0]
    row, option = first_row(content.table), request.option
    matrix = " For a matrix of scores, give --probes and --gallery, or --mated-diagonal." * (
        request.scores and request.truth and len(content.places) > 1 and content.is_all_numbers
    )
    if len(fitting) > 1 and choosable:
        ways = " or ".join(f"{option} {content.spelt(names)}" for names in fitting[:3])
        raise InputError(f"{row} can be read in more than one way. Give {ways}.{matrix}")
    raise InputError(f"{row} {_what_is_lacking(content, request, fitting)}{matrix}")


def _candidates(request: Request) -> list[Names]:
    """List the layouts that could give what is asked. The two ids are always side by side."""

    def orders(*blocks: Names) -> list[Names]:
        return [sum(order, ()) for order in itertools.permutations(blocks)]

    if not request.scores:
        keys = [*orders(_IDS, _LABEL), *asvspoof.DETECTORS_KEYS, *asvspoof.VERIFIERS_KEYS]
        return keys if request.truth else [("probe", "template")]
    if request.one_sample:
        return [*asvspoof.UNLABELLED, *asvspoof.OF_DETECTORS]
    labelled = orders(_IDS, _LABEL, _SCORE)
    if not request.truth:
        return orders(_IDS, _SCORE) + labelled
    # Never chosen, these keep a labelled file with a column to spare from passing for bob's.
    one_more = [(*each[:at], SKIPPED, *each[at:]) for each in labelled for at in range(5)]
    by_subjects = [] if request.mated_label else list(_BOB)
    with_attacks = [*asvspoof.OF_VERIFIERS, *asvspoof.OF_DETECTORS]
    return [*orders(_LABEL, _SCORE), *labelled, *by_subjects, *with_attacks, *one_more]


def _what_is_lacking(content: "_Content", request: Request, near: Sequence[Names]) -> str:
    width, option = len(content.places), request.option
    if not request.scores and not request.truth:
        return f"has {width} fields, and a true pair is `probe template`."
    if request.scores and width == 1 and content.number_share(0) > 0.5:
        if request.ids:
            return "is a score alone. Write each row as `probe reference score`."
        return (
            "is a score alone, which does not say whether it is mated. Give two such files with "
            "--genuine and --impostor"
            + (", or --format bob-2col for label,score." if "," in content.cells(0)[0] else ".")
        )
    names = near[0] if near else content.guess(request)
    if request.scores and request.truth and sorted(names) == [SKIPPED, "score"]:
        return (
            "fits no known layout. If it is a detector's `sample score`, give --key FILE. If it "
            f"has a label of your own, give {option} and --mated-label VALUE."
        )
    if request.scores and request.truth and sorted(names) == sorted(_IDS + _SCORE):
        return (
            "has two ids and a score, and nothing says what is mated. Give --key FILE or "
            f"--true-pairs FILE. If a column has labels, name it with {option}."
        )
    advice = f"fits no known layout. Name its columns, as in {option} {content.spelt(names)}"
    if request.truth and "label" not in names:
        advice += ". It has no column of usual labels: name one and give --mated-label VALUE"
        if not request.scores and width == 2:
            advice += ", or give a list of mated pairs with --true-pairs"
        elif request.scores and width > 2:
            advice += ", or name the subjects probe_subject and reference_subject"
    is_all_words = not any(map(is_number, content.table.head[0]))
    return advice + "." + " If this line is a title, start it with '# '." * is_all_words


def _list_of_scores(content: "_Content") -> Names:
    """Take the one column that can be scores. As in pyeer's files, any others are ids."""
    width = len(content.places)
    numeric = [column for column in range(width) if content.number_share(column) > 0.5]
    scores = [column for column in numeric if content.has_fractions(column)] or numeric
    if len(scores) > 1 and (
        content.is_all_numbers
        or content.has_fractions(scores[0])
        or set(content.cells(scores[-1])) in ({"1"}, {"0"}, {"-1"})  # The file's label.
    ):
        names = (*[SKIPPED] * (width - 1), "score")
        raise InputError(
            f"{first_row(content.table)} has {len(scores)} columns that could be scores. Give "
            "--format matrix if all are, or name the one, as in "
            f"--columns {content.spelt(names)}."
        )
    chosen = scores[-1] if scores else width - 1
    others = iter(_IDS if width == 3 and chosen != 1 else [SKIPPED] * width)
    return tuple("score" if column == chosen else next(others) for column in range(width))


class _Content:
    """What the columns hold. They are counted here without those that are empty or an index."""

    def __init__(self, table: Table, mated_label: str | None) -> None:
        self.table, self.mated_label = table, mated_label
        start = int(bool(table.header) and not (table.header or ["x"])[0])
        self.places = [
            column
            for column in range(start, table.width)
            if any(row[column] for row in table.head) or table.first(column, r"\S") is not None
        ] or [0]
        self._label_shares: dict[int, float] = {}

    def cells(self, column: int) -> list[str]:
        """Return the first cells of a column."""
        return [row[self.places[column]] for row in self.table.head]

    def spelt(self, names: Names) -> str:
        """Write names as `--columns` takes them."""
        by_place = dict(zip(self.places, names, strict=True))
        return ",".join(by_place.get(place, SKIPPED) for place in range(self.table.width))

    def number_share(self, column: int) -> float:
        return float(np.mean(list(map(is_number_or_missing, self.cells(column)))))

    @cached_property
    def is_all_numbers(self) -> bool:
        return all(self.number_share(column) == 1 for column in range(len(self.places)))

    def has_fractions(self, column: int) -> bool:
        """Tell whether a column is of numbers that are not all whole."""
        words = [labels.word(cell) for cell in self.cells(column) if is_number(cell)]
        return self.number_share(column) > 0.5 and any("." in word for word in words)

    def label_share(self, column: int) -> float:
        """Return the share of all the rows that have a label here, since a list may be sorted."""
        if column not in self._label_shares:
            self._label_shares[column] = self._counted_labels(column)
        return self._label_shares[column]

    def fits(self, names: Names, share: float) -> bool:
        """Tell whether the columns hold what their names say, in at least a share of the rows."""
        if "score" in names and self.number_share(names.index("score")) < share:
            return False
        if names in _BOB:
            return self._may_be_bobs(names)
        if "label" not in names:
            return True
        if self.label_share(column := names.index("label")) < share:
            return False
        words = set(map(labels.word, self.table.coded(self.places[column]).names))
        if names in asvspoof.ALL:
            return any(map(labels.is_attack, words)) and self._is_asvspoofs(names, words)
        return "bonafide" not in words if len(names) == 4 else len(names) < 5 or len(words) > 1

    def has_fractions_as_ids(self, names: Names, rivals: Sequence[Names]) -> bool:
        ids = (at for at, name in enumerate(names) if name not in ("score", "label", SKIPPED))
        return any(map(self.has_fractions, ids))

    def has_stray_labels(self, names: Names, rivals: Sequence[Names]) -> bool:
        """Tell whether its labels are only mostly labels, where a rival's are all."""
        shares = {each: self.label_share(each.index("label")) for each in rivals if "label" in each}
        return shares.get(names, 1) < 1 and 1 in shares.values()

    def contradicts_itself(self, names: Names) -> bool:
        """Tell whether it is common for two ids to have both labels, so that they are no labels."""
        if "first" not in names or "label" not in names:
            return False
        (first, second), ids = self._ids(names, *_IDS)
        pairs, mated = first.astype(np.int64) * len(ids) + second, self._mated(names)
        rarer = mated if mated.mean() < 0.5 else ~mated
        return bool(rarer.any() and np.isin(pairs[rarer], pairs[~rarer]).mean() > 0.5)

    def explains_equal_ids(self, names: Names) -> bool:
        """Tell whether the rows that bob would call mated are accounted for by these labels.

        They are if the ids are subjects that agree with the labels, or if they are comparisons of
        a sample with itself.
        """
        if names != (*_IDS, "label", "score"):
            return False
        equal, mated = np.equal(*self._ids(names, *_IDS)[0]), self._mated(names)
        if np.array_equal(equal, mated):
            return True
        return not mated.all() and bool(mated[equal].all()) and self._are_extreme(equal)

    def guess(self, request: Request) -> Names:
        """Suggest names, for a message."""
        names, every = [SKIPPED] * len(self.places), range(len(self.places))
        if request.scores:
            best = max(every, key=lambda c: (self.has_fractions(c), self.number_share(c) > 0.5, c))
            names[best] = "score"
        for column in every:
            if names[column] == SKIPPED and self.label_share(column) > 0.9 and "label" not in names:
                names[column] = "label"
        free = [column for column in every if names[column] == SKIPPED]
        for column, name in zip(free[-2:], _IDS if len(free) > 1 else (), strict=False):
            names[column] = name
        return tuple(names)

    def _counted_labels(self, column: int) -> float:
        if self.mated_label is None:
            if np.mean(list(map(labels.is_label, self.cells(column)))) < 0.5:
                return 0
            return float(self.table.coded(self.places[column]).holds(labels.is_label).mean())
        if len(set(self.cells(column))) > labels.MOST:
            return 0
        # The user's own labels are known only as the mated one and one other.
        codes, names = self.table.coded(self.places[column])
        mated = np.array([labels.is_mated(name, self.mated_label) for name in names])
        counts = np.bincount(codes)
        both = counts[mated].sum() + counts[~mated].max(initial=0)
        return float(both / len(codes)) if mated.any() else 0

    def _is_asvspoofs(self, names: Names, words: set[str]) -> bool:
        """Tell detectors by their labels, and species from ids by all bona fide rows having one."""
        if ("bonafide" in words) != (names in asvspoof.DETECTORS):
            return False
        if names[-2:] != ("label", "score"):
            return True
        before, label = (self.table.coded(place) for place in self.places[-3:-1])
        are_species = len(before.take(~label.holds(labels.is_attack)).names) <= 1
        return are_species == ("species" in names)

    def _may_be_bobs(self, names: Names) -> bool:
        """Ask for some mated rows, and for nothing that makes them look like an accident."""
        rows = len(self.table)
        if self.has_fractions(0) or (self.is_all_numbers and rows == len(names)):
            return False  # A matrix.
        if self._has_scores_as_ids(names) or self._has_likelier_subjects(names):
            return False
        equal = np.equal(*self._ids(names, "claimed_id", "real_id")[0])
        if not equal.any() or rows < _FEWEST_FOR_A_PATTERN:
            return bool(equal.any())
        numbering = list(map(str, range(len(self.table.head) + 1)))
        counts_up = self.cells(0) in (numbering[:-1], numbering[1:])
        if counts_up and len(self.table.coded(self.places[0]).names) == rows:
            return False  # Row numbers.
        # A column of two words may be labels, and the equal ids a sample against itself.
        codes, words = self.table.coded(self.places[-2])
        if len(words) == 2 and self._has_own_labels_as_probes(names):
            return False
        may_be_labels = len(words) == 2 and np.ptp(codes[equal]) == 0
        return not (may_be_labels and self._are_extreme(equal))

    def _has_scores_as_ids(self, names: Names) -> bool:
        """Tell a second column of scores from ids such as 3.1, which recur and have one subject."""
        for sample, subject in (("probe", "real_id"), ("model", "claimed_id")):
            if sample in names and self.has_fractions(names.index(sample)):
                count = self._distinct(names, sample)
                if 2 * count > len(self.table) or self._distinct(names, sample, subject) > count:
                    return True
        return False

    def _has_likelier_subjects(self, names: Names) -> bool:
        """Tell `fold subject subject score` and its like from bob's files, where all are numbers.

        Probes that are numbered within each subject look the same. So doubt the file if the scores
        follow the equality of two other columns more closely than that of bob's two subjects.
        """
        probes = self._distinct(names, "probe")
        if not self.is_all_numbers or probes == self._distinct(names, "real_id", "probe"):
            return False
        scores = self.table.numbers(self.places[-1])
        known = np.isfinite(scores)
        # By rank, or a few failures that are written as -9999 would outweigh all other scores.
        _, levels, counts = np.unique(scores[known], return_inverse=True, return_counts=True)
        ranks = (np.cumsum(counts) - counts / 2)[levels]

        def closeness(*columns: str) -> float:
            equal = np.equal(*self._ids(names, *columns)[0])[known]
            if equal.all() or not equal.any():
                return 0
            return float(abs((equal - equal.mean()) @ ranks) / equal.std())

        likeliest = max(closeness(*pair) for pair in itertools.combinations(names[:-1], 2))
        return likeliest > _MUCH_CLOSER * closeness("claimed_id", "real_id")

    def _has_own_labels_as_probes(self, names: Names) -> bool:
        """Tell labels such as 1 and 2 from the numbers of each subject's two probes.

        A model meets both of a subject's probes, where a pair of samples has one label. The usual
        labels need no such test, since a layout with labels then fits too.
        """
        if self.label_share(names.index("probe")) == 1:
            return False
        has_both = self._distinct(names, "real_id", "probe") > self._distinct(names, "real_id")
        return has_both and self._distinct(names, *names[:-1]) == self._distinct(names, *names[:-2])

    def _distinct(self, names: Names, *wanted: str) -> int:
        """Count the different rows that some columns have."""
        rows = np.zeros(len(self.table), np.int64)
        for name in wanted:
            codes, texts = self.table.coded(self.places[names.index(name)])
            rows = np.unique(rows * len(texts) + codes, return_inverse=True)[1]
        return int(rows.max()) + 1

    def _are_extreme(self, rows: Array) -> bool:
        return are_extreme(self.table.numbers(self.places[-1]), rows)

    def _ids(self, names: Names, *wanted: str) -> tuple[list[Array], list[str]]:
        columns = (self.table.coded(self.places[names.index(name)]) for name in wanted)
        return together(*map(whole_numbers_plainly, columns))

    def _mated(self, names: Names) -> Array:
        column = self.table.coded(self.places[names.index("label")])
        return column.holds(lambda text: labels.is_mated(text, self.mated_label))
