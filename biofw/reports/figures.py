"""How figures are written."""

from collections.abc import Sequence

from biofw.metrics import Summary
from biofw.metrics.seeds import SeedSummary

ABSENT = "-"
SEED_SPREAD = "sd is the standard deviation over seeds."


def number(value: float | None, is_rate: bool = True, sign: str = "") -> str:
    """Write a rate in %, with more decimals where two would pass it off as 0 or 100."""
    if value is None:
        return ABSENT
    if not is_rate:
        return f"{value:{sign}.4f}"
    margin = min(abs(value), abs(1 - value))
    decimals = 2 if margin < 1e-9 or margin >= 1e-4 else 4 if margin >= 1e-6 else 7
    return f"{100 * value:{sign}.{decimals}f}"


def bounds(interval: tuple[float, float] | None, is_rate: bool = True, sign: str = "") -> str:
    """Write an interval in square brackets."""
    if interval is None:
        return ABSENT
    return f"[{number(interval[0], is_rate, sign)}, {number(interval[1], is_rate, sign)}]"


def with_error(summary: Summary | None) -> str:
    """Write the mean with its standard error over folds or else with its interval.

    Folds that agree exactly have no error to show, and get the interval too.
    """
    if summary is None:
        return ABSENT
    figure = number(summary.mean, summary.is_rate)
    if _shows_its_error(summary):
        figure += f" ± {number(summary.sem, summary.is_rate)}"
    elif summary.interval:
        figure += f" {bounds(summary.interval, summary.is_rate)}"
    if isinstance(summary, SeedSummary) and summary.seed_sd is not None:
        figure += f" (sd {number(summary.seed_sd, summary.is_rate)})"
    return figure + rate_beside(summary)


def _shows_its_error(summary: Summary) -> bool:
    return summary.sem is not None and summary.sem > 1e-12


def rate_beside(summary: Summary) -> str:
    """Write the FMR or FPIR that a condition reaches at the whole set's threshold, if any."""
    if summary.beside is None:
        return ""
    name, rate = summary.beside
    # Two decimals would not tell 0.014% from 0.006%.
    digits = f"{100 * rate:.4f}" if 1e-4 <= rate < 1e-3 else number(rate)
    return f" ({name.upper()} {digits})"


def legend(folds: int) -> str:
    """Say in which unit, and with which spread, the figures of so many folds are written."""
    spread = "as mean ± standard error over folds" if folds > 1 else "with their 95% intervals"
    return f"Rates are in %, {spread}."


def legend_of(summaries: Sequence[Summary]) -> str:
    """Say how some figures are written, which need not have the same number of folds."""
    with_errors = [_shows_its_error(summary) for summary in summaries]
    brackets = " Square brackets hold a 95% interval." * (not all(with_errors))
    return legend(2) + brackets if any(with_errors) else legend(1)


def probability(p: float | None) -> str:
    """Write a p-value."""
    if p is None:
        return ABSENT
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def duration(seconds: float | None) -> str:
    """Write a time in the unit that suits it."""
    if seconds is None:
        return ABSENT
    if seconds < 0.1:
        return f"{1000 * seconds:.2f} ms" if seconds < 0.01 else f"{1000 * seconds:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 600 else f"{seconds / 60:.0f} min"


def size(count: int | None) -> str:
    """Write a number of bytes in the unit that suits it."""
    if count is None:
        return ABSENT
    if count < 1000:
        return f"{count} B"
    return f"{count / 1e3:.1f} kB" if count < 1e6 else f"{count / 1e6:.1f} MB"
