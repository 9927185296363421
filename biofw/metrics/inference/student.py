"""Student's t, without the import of SciPy where a series is as good.

That import takes as long as parsing a million scores.
"""

from statistics import NormalDist

FEWEST_FOR_THE_SERIES = 100
"""From this many degrees of freedom, the series is right to nine digits."""


def t_quantile(degrees_of_freedom: float, share: float) -> float:
    """Return the value below which this share of Student's t lies.

    The series in 1 / degrees of freedom is the Cornish-Fisher expansion.
    """
    if degrees_of_freedom < FEWEST_FOR_THE_SERIES:
        from scipy.special import stdtrit

        return float(stdtrit(degrees_of_freedom, share))
    z = NormalDist().inv_cdf(share)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / degrees_of_freedom**power for power, term in enumerate(terms))
