"""Spread a matcher's comparisons over the workers, ahead of the folds.

Each worker goes through the same trials, and makes only its `Share` of the comparisons that they
come down to. The folds then find every score in the ledger. Like `shared_work`, this is only a head
start: a fold makes for itself whatever it finds missing.
"""

import time
import traceback
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from biofw.api import Array, Method, Pairs, Rows
from biofw.engine.cache.store import Disk
from biofw.engine.folds.comparing import embed_test
from biofw.engine.folds.counted_pairs import CountedPairs
from biofw.engine.folds.fitting import Fitting, FoldTask
from biofw.engine.folds.sides import Sides
from biofw.engine.folds.thresholds import needs_threshold
from biofw.engine.folds.tiling import TILE, pieces
from biofw.engine.graph.pipeline import Pipeline
from biofw.engine.guards.fresh_state import fresh_state
from biofw.engine.methods.matcher_keys import has_matcher_in_a_stage
from biofw.engine.methods.matching import Matching, Share
from biofw.messages import cause
from biofw.results.result import Failed
from biofw.storage.hashing import Key

STEPS = 100
"""A share's progress is known to about one part in so many."""
REPORTING_SECONDS = 0.5
TIMED = 32


@dataclass(frozen=True, eq=False)
class ShareTask:
    """Make one share of the comparisons of some folds of one method.

    Args:
        name: The method's.
        folds: The folds, in which equal comparisons are then made once.
        share: Which comparisons.
        token: It names the file by which the task tells its progress.
    """

    name: str
    folds: Sequence[FoldTask]
    share: Share
    token: str = field(default_factory=lambda: 2 * uuid.uuid4().hex)

    def __call__(self, pipeline: Pipeline) -> Failed | None:
        """Return the matcher's own error, which ends the method. A fold reports any other."""
        matching, told = Matching(pipeline.cache, self.folds[0].data_key), time.monotonic()
        disk = pipeline.cache.disk
        assert disk is not None
        try:
            with matching.active():
                for number, task in enumerate(self.folds):
                    # A script's class has another key in a worker, so take it as a fold does.
                    own = replace(task)
                    for done in self._steps(Fitting(own, pipeline), own.key, matching):
                        if time.monotonic() - told > REPORTING_SECONDS:
                            self._tell(disk, (number + done) / len(self.folds))
                            told = time.monotonic()
        except (Exception, SystemExit) as error:
            if matching.has_raised:
                return Failed(self.name, cause(error), traceback.format_exc())
        self._tell(disk, 1)
        return None

    def progress(self, disk: Disk) -> float:
        """Return how much of it is done, from 0 to 1, wherever it is running."""
        with suppress(OSError, ValueError):
            return float(self._file(disk).read_bytes())
        return 0

    def _steps(self, fitting: Fitting, fit: Key, matching: Matching) -> Iterator[float]:
        """Work through one fold, and yield now and then how much of it is done."""
        task, method = fitting.task, fitting.task.method.build()
        with fresh_state(method):
            matching.share = matching.fit = None
            fitting.fit(method)
            assert task.counted is not None
            sides = Sides.of(fitting.rows, task.fold.test, as_listed=True)
            lists = [(sides.rows, CountedPairs.of(sides.trials, task.counted).pairs)]
            if not method.learns and needs_threshold(fitting, method):
                assert task.training.pairs is not None
                used, pairs = np.unique(task.training.pairs, return_inverse=True)
                lists.append((fitting.training_rows[used], Pairs(*pairs.reshape(-1, 2).T)))
            done, total = 0, sum(len(pairs.probes) for _, pairs in lists)
            for rows, listed in lists:
                for count in self._scored(method, rows, listed, task, fit, matching):
                    done += count
                    yield done / total

    def _scored(
        self, method: Method, rows: Rows, pairs: Pairs, task: FoldTask, fit: Key, matching: Matching
    ) -> Iterator[int]:
        """Score pairs in a shuffled order, and yield the size of each piece that is done."""
        rng = np.random.default_rng(task.training.reseeded("shares").seed)
        order = rng.permutation(len(pairs.probes))
        matching.share = matching.fit = None  # Templates may follow from scores.
        templates = embed_test(method, rows, pairs, order, task.scratch)
        matching.share, matching.fit = self.share, fit
        for piece in pieces(order, min(len(order) // STEPS + 16, TILE)):
            method.score_pairs(*(templates[side[piece]] for side in pairs.sides))
            yield len(piece)

    def _tell(self, disk: Disk, done: float) -> None:
        with disk.writing(self._file(disk)) as stream:
            stream.write(str(done).encode())

    def _file(self, disk: Disk) -> Path:
        return disk.scratch / f"{self.token}.progress"


def workers_for_each(folds: Sequence[FoldTask], capacity: int) -> int:
    """Return among how many tasks the comparisons of each of a method's folds may be cut.

    Args:
        folds: Those that have no result yet.
        capacity: How many tasks keep the workers busy, which is about two for each.
    """
    if not folds or folds[0].counted is None:
        return 0
    if has_matcher_in_a_stage(method := folds[0].method.build()):
        return 0
    if not method.learns:
        return capacity
    count = -(-(capacity // 2) // len(folds))  # Each fits it again, so only idle workers help.
    return count if count > 1 else 0


def share_tasks(name: str, folds: Sequence[FoldTask], count: int) -> list[ShareTask]:
    """Cut some folds of a method into so many shares: each fold apart, if the method learns."""
    groups = [[fold] for fold in folds] if folds[0].method.build().learns else [folds]
    return [ShareTask(name, some, Share(n, count)) for some in groups for n in range(count)]


class WorthSharing(Exception):
    """A fold gives up, since its comparisons take long enough to pay for fitting it again."""


def give_up_if_worth_sharing(
    score: Callable[[Array], object], pairs: int, workers: int, spent: float, matching: Matching
) -> None:
    """Time a few of a fitted fold's comparisons, and raise `WorthSharing` if that is quicker.

    The shares would fit the method again, side by side, and then the fold would once more.

    Args:
        score: Scores the pairs at some positions.
        pairs: How many the fold has.
        workers: How many could share them.
        spent: The seconds that the fold has taken so far.
        matching: Its comparisons. Any that were not kept would be made twice.
    """
    # No score follows from this choice. With a seed, a resumed fold would time remembered pairs.
    few = np.random.default_rng().integers(pairs, size=min(pairs // 50 + 1, TIMED))
    start = time.monotonic()
    score(few)
    rest = (time.monotonic() - start) / len(few) * (pairs - len(few))
    if rest * (1 - 1 / workers) > 2 * spent and not matching.unkept:
        raise WorthSharing
