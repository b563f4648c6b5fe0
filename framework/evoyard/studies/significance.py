"""Exact rank tests between variants, which allow for ties and for how many pairs there are."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from evoyard.arrays import Array
from evoyard.ranks import doubled_ranks

NO_DIFFERENCE = "no clear difference"
MOST_COMPARED = 30  # With more variants, each is compared with the best alone.
MOST_EXACT_PAIRS, MOST_EXACT_RUNS = 200, 80  # Beyond these, the normal approximation serves.


def compare(scores: dict[str, Array], level: float) -> list[dict[str, Any]]:
    """Test all pairs of variants. Each has a score for each seed, or NaN where it has none."""
    usable = {name: row[np.isfinite(row)] for name, row in scores.items()}
    names = [name for name, values in usable.items() if len(values) > 1]
    pairs = list(itertools.combinations(names, 2))
    family = len(pairs)
    if len(names) > MOST_COMPARED:  # The best was picked by the data, so all pairs still count.
        best = max(names, key=lambda name: np.median(usable[name]))
        pairs = [(best, name) for name in names if name != best]
    tests = [_test(scores[first], scores[second], level / family) for first, second in pairs]
    p_values = holm([*(p for _, p, _ in tests), *[1.0] * (family - len(pairs))])
    comparisons = []
    for (first, second), (test, _, is_ahead), p in zip(pairs, tests, p_values, strict=False):
        ours, theirs = usable[first], usable[second]
        winner = first if is_ahead else second
        comparisons.append(
            {
                "first": first,
                "second": second,
                "median_difference": float(np.median(ours) - np.median(theirs)),
                "chance_first_wins": _chance_to_win(ours, theirs),
                "test": test,
                "p": p,
                "verdict": f"{winner} is better" if p < level else NO_DIFFERENCE,
            }
        )
    return comparisons


def too_few_seeds(seeds: int, variants: int, level: float) -> list[str]:
    """Return a note if no scores at all could make two variants count as different."""
    family = math.comb(variants, 2)
    needed = next(n for n in itertools.count(1) if 2 * family / math.comb(2 * n, n) < level)
    note = (
        f"Too few seeds: no difference among {variants} variants can be shown with {seeds}, "
        f"however large it is. That takes {needed} at least."
    )
    return [note] if 0 < seeds < needed else []


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values so that the chance of any false claim stays within the level."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(
        np.array(p_values)[order] * np.arange(len(order), 0, -1)
    )
    return np.minimum(corrected, 1).tolist()


def _test(first: Array, second: Array, level: float) -> tuple[str, float, bool]:
    """Return the kind of test, its p-value, and whether the first is ahead.

    The test is paired wherever that could reach the level. The scores have no part in this choice.
    """
    is_shared = np.isfinite(first) & np.isfinite(second)
    if 2 * 0.5 ** is_shared.sum() < level:
        return "paired", *signed_rank(first[is_shared] - second[is_shared])
    return "unpaired", *rank_sum(first[np.isfinite(first)], second[np.isfinite(second)])


def signed_rank(differences: Array) -> tuple[float, bool]:
    """Return the two-sided p of Wilcoxon's test, and whether the differences lean above zero."""
    differences = differences[differences != 0]
    ranks = doubled_ranks(abs(differences))
    found = int(ranks[differences > 0].sum())
    is_ahead = bool(2 * found > ranks.sum())
    if len(ranks) > MOST_EXACT_PAIRS:
        from scipy.stats import wilcoxon

        return float(wilcoxon(differences, method="asymptotic").pvalue), is_ahead
    ways = np.zeros(ranks.sum() + 1)  # To reach each sum, by choosing the signs.
    ways[0] = 1
    for rank in ranks:
        ways[rank:] += ways[:-rank].copy()
    return _two_sided(ways, found), is_ahead


def rank_sum(first: Array, second: Array) -> tuple[float, bool]:
    """Return the two-sided p of Mann and Whitney's test, and whether the first is ahead."""
    ranks, count = doubled_ranks(np.concatenate([first, second])), len(first)
    is_ahead = _chance_to_win(first, second) > 0.5
    if len(ranks) > MOST_EXACT_RUNS:
        from scipy.stats import mannwhitneyu

        return float(np.nan_to_num(mannwhitneyu(first, second).pvalue, nan=1)), is_ahead
    ways = np.zeros((count + 1, ranks.sum() + 1))  # To reach each sum, with each number of runs.
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return _two_sided(ways[count], int(ranks[:count].sum())), is_ahead


def _chance_to_win(first: Array, second: Array) -> float:
    """Return how often a run of the first beats one of the second. A tie counts half."""
    ordered = np.sort(second)
    beaten = ordered.searchsorted(first, "left") + ordered.searchsorted(first, "right")
    return float(beaten.mean()) / (2 * len(second))


def _two_sided(ways: Array, found: int) -> float:
    return min(1.0, 2 * float(min(ways[: found + 1].sum(), ways[found:].sum()) / ways.sum()))
