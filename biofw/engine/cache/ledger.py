"""The comparisons that one matcher has made, which workers and later runs read from each other.

They are kept as numbered *pages*, each an ordinary entry of the cache. A page holds facts that stay
true, so one that is missing, damaged or out of date costs only the time to make them again. A
transient failure holds only within the run that met it.
"""

import math
import time
import uuid
from functools import lru_cache

import numpy as np

from biofw.api import Array, Failure
from biofw.engine.cache.store import Costs, Disk, Entry
from biofw.numerics.track_record import TrackRecord
from biofw.storage.hashing import Key, key

PAIR_BYTES = 16
UNSAVED_SHARE = 0.02
"""A page is written once it holds this share of what the process has made, or is a minute old."""
UNSAVED_SECONDS = 60
LOOKING_SHARE = 0.05
"""Looking for the pages of other workers gets this share of the time."""
LOOSE = 100_000
"""So many scores are held as Python's objects, before they are packed into arrays."""


class Ledger:
    """Scores by pair, where a pair is `PAIR_BYTES` bytes that name a probe and a reference.

    Args:
        shelf: The cache, and a key for all that determines the score of a pair. Without it, the
            scores stay in this process.

    Attributes:
        costs: What each page that it holds took to make.
    """

    def __init__(self, shelf: tuple[Disk, Key] | None = None) -> None:
        self.shelf = shelf
        self.costs: list[Costs] = []
        self._scores, self._record = _Scores(), TrackRecord()
        self._failures: dict[bytes, Failure] = {}
        self._unsaved: dict[bytes, float] = {}
        self._own_page, self._own_name, self._begun = -1, "", 0.0
        self._made, self._has_a_score = 0, False
        self._next_number, self._next_look = 0, 0.0
        self._unread: list[int] = []

    def get(self, pair: bytes) -> tuple[float | Failure, int] | None:
        """Return a pair's score and its place in `costs`, or None if nobody has made it yet."""
        found = self._scores.get(pair)
        if found is None and self.shelf and (now := time.monotonic()) >= self._next_look:
            self._look()
            self._next_look = now + min((time.monotonic() - now) / LOOKING_SHARE, 0.01)
            found = self._scores.get(pair)
        if found is not None and math.isnan(found[0]):
            return self._failures[pair], found[1]
        return found

    def put(self, pair: bytes, score: float | Failure, seconds: float) -> int:
        """Note a comparison that was just made, and return its place in `costs`."""
        if not self._unsaved:
            self._own_page, self._own_name = len(self.costs), f"score/{uuid.uuid4().hex[:12]}"
            self.costs.append({self._own_name: 0.0})
            self._begun = time.monotonic()
        if isinstance(score, Failure):
            # A matcher that has never worked may lack its licence, so the next run asks it again.
            transient = bool(score.transient) or not self._has_a_score
            self._failures[pair] = Failure(str(score.reason), transient=transient)
            score = math.nan
        else:
            self._has_a_score = True
        self._unsaved[pair] = score
        self._scores.put(pair, score, self._own_page)
        self.costs[self._own_page][self._own_name] += seconds
        self._made += 1
        is_old = time.monotonic() - self._begun > UNSAVED_SECONDS
        if is_old or len(self._unsaved) + 1 > UNSAVED_SHARE * self._made:
            self.save()
        return self._own_page

    def judge(self, pair: bytes, score: float | Failure) -> None:
        """Refuse a matcher that is broken. To fail again where it once did is no sign of that."""
        if not (isinstance(score, Failure) and pair in self._failures):
            self._record.note(score)

    def catch_up(self) -> None:
        """Let the next pair that is not known here be looked for in the cache, however soon."""
        self._next_look = 0.0

    def save(self) -> None:
        """Write the comparisons that no page holds yet."""
        unsaved, self._unsaved = self._unsaved, {}
        if not (unsaved and self.shelf):
            return
        disk = self.shelf[0]
        failures = [self._failures[pair] for pair in unsaved if math.isnan(unsaved[pair])]
        page = {
            "pairs": np.frombuffer(b"".join(unsaved), np.uint8),
            "scores": np.array(list(unsaved.values())),
            "failures": [(failure.reason, failure.transient) for failure in failures],
            "run": disk.scratch.name,
        }
        while not disk.claim(own := self._page_key(self._next_number)):
            self._unread.append(self._next_number)
            self._next_number += 1
        self._next_number += 1
        disk.put(own, Entry(page, self.costs[self._own_page]))

    def _look(self) -> None:
        """Read the pages that have appeared. One that is only claimed is tried again later."""
        assert self.shelf is not None
        disk = self.shelf[0]
        while disk.has(self._page_key(self._next_number)):
            self._unread.append(self._next_number)
            self._next_number += 1
        numbers, self._unread = self._unread, []
        for number in numbers:
            if disk.is_only_claimed(page_key := self._page_key(number)):
                self._unread.append(number)
            elif page := disk.get(page_key):
                self._take(page, is_earlier=page.value["run"] != disk.scratch.name)

    def _take(self, page: Entry, is_earlier: bool) -> None:
        pairs, failures = pairs_in(page.value["pairs"]), iter(page.value["failures"])
        for pair, score in zip(pairs, page.value["scores"].tolist(), strict=True):
            if math.isnan(score):
                reason, transient = next(failures)
                failure = Failure(reason, transient=transient)
                if transient and is_earlier:
                    self._failures.setdefault(pair, failure)
                    continue
                self._failures[pair] = failure
            else:
                self._has_a_score = True
            self._scores.put(pair, score, len(self.costs))
        self.costs.append(page.costs)

    def _page_key(self, number: int) -> Key:
        assert self.shelf is not None
        return key("page", self.shelf[1], number)


@lru_cache(maxsize=4)
def ledger_on(disk: Disk, scores: Key) -> Ledger:
    """Return a ledger that this process's next task of the run need not read again."""
    return Ledger((disk, scores))


def pairs_in(array: Array) -> list[bytes]:
    """Cut the bytes of an array into pairs."""
    whole = array.tobytes()
    return [whole[start : start + PAIR_BYTES] for start in range(0, len(whole), PAIR_BYTES)]


class _Scores:
    """A mapping from a pair to its score and its page, in about 30 bytes for each."""

    def __init__(self) -> None:
        self._loose: dict[bytes, tuple[float, int]] = {}
        self._pairs = np.empty(0, f"S{PAIR_BYTES}")
        self._values = np.empty(0, "f8,i4")

    def get(self, pair: bytes) -> tuple[float, int] | None:
        if pair in self._loose or not len(self._pairs):
            return self._loose.get(pair)
        place = min(int(self._pairs.searchsorted(pair)), len(self._pairs) - 1)
        # NumPy drops the zeros at the end of a string of bytes.
        return self._values[place].item() if self._pairs[place] == pair.rstrip(b"\0") else None

    def put(self, pair: bytes, score: float, page: int) -> None:
        self._loose[pair] = score, page
        if len(self._loose) > max(LOOSE, len(self._pairs) // 8):
            pairs = np.r_[np.array(list(self._loose), self._pairs.dtype), self._pairs]
            values = np.concatenate([np.array(list(self._loose.values()), "f8,i4"), self._values])
            order = np.argsort(pairs, kind="stable")
            self._pairs, self._values, self._loose = pairs[order], values[order], {}
