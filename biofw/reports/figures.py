"""How figures are written."""

from collections.abc import Sequence

from biofw.metrics import Summary
from biofw.metrics.inference.measure import Unit
from biofw.metrics.inference.seeds import SeedSummary

ABSENT = "-"
UNITS = "FMR and FPIR are fractions. Other rates are in %"
SEED_SPREAD = "sd is the standard deviation over seeds."


def number(value: float | None, unit: Unit = "percent", sign: str = "") -> str:
    """Write a figure in its unit, with a `sign` of "+" for a difference."""
    writers = {"percent": _percent, "fraction": _fraction, "plain": _plain}
    return ABSENT if value is None else writers[unit](value, sign)


def _percent(value: float, sign: str) -> str:
    """There are more decimals where two would pass it off as 0 or 100."""
    margin = min(abs(value), abs(1 - value))
    decimals = 2 if margin < 1e-9 or margin >= 1e-4 else 4 if margin >= 1e-6 else 7
    return f"{100 * value:{sign}.{decimals}f}"


def _fraction(value: float, sign: str) -> str:
    """The exponent keeps it from being read as a percentage."""
    digits, _, exponent = f"{value:{sign}.2e}".partition("e")
    return f"{digits}e{int(exponent)}" if abs(value) > 1e-15 else "0"


def _plain(value: float, sign: str) -> str:
    """There are more decimals where four would leave one digit, or none."""
    return f"{value:{sign}.{6 if 5e-7 < abs(value) < 1e-3 else 4}f}"


def bounds(interval: tuple[float, float] | None, unit: Unit = "percent", sign: str = "") -> str:
    """Write an interval in square brackets."""
    if interval is None:
        return ABSENT
    return f"[{number(interval[0], unit, sign)}, {number(interval[1], unit, sign)}]"


def with_error(summary: Summary | None) -> str:
    """Write the mean with its standard error over folds or else with its interval.

    Folds that agree exactly have no error to show, and get the interval too.
    """
    if summary is None:
        return ABSENT
    figure = number(summary.mean, summary.unit)
    if _shows_its_error(summary):
        figure += f" ± {number(summary.sem, summary.unit)}"
    elif summary.interval:
        figure += f" {bounds(summary.interval, summary.unit)}"
    if isinstance(summary, SeedSummary) and summary.seed_sd is not None:
        figure += f" (sd {number(summary.seed_sd, summary.unit)})"
    return figure + rate_beside(summary)


def _shows_its_error(summary: Summary) -> bool:
    return summary.sem is not None and summary.sem > 1e-12


def rate_beside(summary: Summary) -> str:
    """Write the FMR or FPIR that a condition reaches at the whole set's threshold, if any."""
    if summary.beside is None:
        return ""
    name, rate = summary.beside
    return f" ({name.upper()} {number(rate, 'fraction')})"


def legend(folds: int) -> str:
    """Say in which unit, and with which spread, the figures of so many folds are written."""
    spread = "as mean ± standard error over folds" if folds > 1 else "with their 95% intervals"
    return f"{UNITS}, {spread}."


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
