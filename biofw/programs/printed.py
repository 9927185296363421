"""Read a score from what a program has printed, and never guess."""

import math
import re

from biofw.api import Failure, InputError

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_WITH_A_COMMA = re.compile(r"[-+]?[\d.]*,\d+([eE][-+]?\d+)?", re.ASCII)
SHOWN = 60


def score_in(output: str, pattern: str | None = None) -> float | Failure:
    """Return the one number that a program printed.

    Args:
        output: All that it printed.
        pattern: A regular expression whose one group is the score. By default, that is all.

    Raises:
        InputError: For a decimal comma. To count those as failures would leave the whole scores.

    >>> score_in("41.5\\n"), score_in("took 3 ms, score=7", r"score=(\\S+)"), score_in("done")
    (41.5, 7.0, Failure(reason='the program printed no number'))
    """
    texts = [output] if pattern is None else re.findall(pattern, output, re.MULTILINE)
    words = " ".join(texts).removeprefix("\ufeff").split()
    if len(words) == 1 and _NUMBER.fullmatch(words[0]):
        score = float(words[0])
        return score if math.isfinite(score) else Failure("its score is not finite")
    if len(words) == 1 and _WITH_A_COMMA.fullmatch(words[0]):
        raise InputError(
            f"the program printed '{words[0][:SHOWN]}', with a comma. Run it with LC_ALL=C, or "
            "read such numbers in the class's `score_of`."
        )
    count = len(_NUMBER.findall(" ".join(words)))
    what = ("no number", "a number among other text", "several numbers")[min(count, 2)]
    advice = " (a `score_pattern` says which is the score)" if count and pattern is None else ""
    return Failure(f"the program printed {what}{advice}")
