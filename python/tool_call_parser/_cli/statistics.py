"""How far a count of right answers can be trusted."""

from math import exp, lgamma, log, sqrt

# 95% of a normal distribution lies within this many standard deviations of its mean.
_Z = 1.959963984540054


def wilson_interval(correct: int, responses: int) -> tuple[float, float]:
    """The 95% interval of an accuracy. Unlike the usual one, it holds near 0 and 1 too."""

    def lower(count: int) -> float:
        spread = _Z * sqrt(count * (responses - count) / responses + _Z**2 / 4)
        return (count + _Z**2 / 2 - spread) / (responses + _Z**2) if count else 0.0

    return lower(correct), 1 - lower(responses - correct)


def mcnemar_p(fixed: int, broken: int) -> float:
    """The chance of so uneven a split, either way, if each change were the toss of a coin."""
    changes, fewer = fixed + broken, min(fixed, broken)
    if changes - 2 * fewer <= 1:
        return 1.0
    # In logarithms, since 2 ** changes is too large for a float.
    scale = lgamma(changes + 1) - changes * log(2)
    return 2 * sum(exp(scale - lgamma(k + 1) - lgamma(changes - k + 1)) for k in range(fewer + 1))
