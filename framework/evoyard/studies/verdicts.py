"""Judges a paper's claims by one rule."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evoyard.contracts.paper import Claim, Paper
from evoyard.errors import blaming
from evoyard.records.result import as_json
from evoyard.studies.results import Study
from evoyard.studies.statistics import FEWEST_RUNS, interval
from evoyard.studies.tables import Table, with_interval

RULE = (
    "A claim is reproduced if the 95% bootstrap interval of our figure lies within the range that "
    "the claim needs, not reproduced if it lies wholly outside, and inconclusive otherwise, "
    f"or with fewer than {FEWEST_RUNS} seeds."
)


def judge(claim: Claim) -> dict[str, Any]:
    """Return a claim with our figure, its interval and the verdict."""
    has_data = all(sample.size for sample in claim.samples)
    measured = float(claim.statistic(*claim.samples, axis=-1)) if has_data else math.nan
    low, high = interval(claim.statistic, *claim.samples) if has_data else (math.nan, math.nan)
    if claim.at_least <= low and high <= claim.at_most:
        verdict = "reproduced"
    else:
        verdict = (
            "not reproduced" if high < claim.at_least or low > claim.at_most else "inconclusive"
        )
    limits = {"at least": claim.at_least, "at most": claim.at_most}
    return as_json(
        {
            "claim": claim.claim,
            "paper": claim.paper,
            "measure": claim.measure,
            "needs": " and ".join(
                f"{words} {limit:g}" for words, limit in limits.items() if math.isfinite(limit)
            ),
            "measured": measured,
            "interval": (low, high),
            "verdict": verdict,
        }
    )


@dataclass(frozen=True)
class Reproduction:
    """A paper's study, and the verdict on each claim."""

    paper: str
    caveat: str
    claims: list[dict[str, Any]]
    study: Study
    failed: set[str]
    """The variants with failed runs, other than those in which the paper expects them."""
    report: Path | None = None

    @classmethod
    def of(cls, paper: Paper, study: Study) -> "Reproduction":
        """Judge a paper's claims on its study."""
        with blaming(paper.label):
            claims = list(map(judge, paper.claims(study)))
        return cls(paper.name, paper.caveat, claims, study, study.failed - set(paper.may_fail))

    def summary(self) -> dict[str, Any]:
        """Return what claims.json holds."""
        facts = {
            "paper": self.paper,
            "seeds": self.study.seeds,
            "rule": RULE,
            "caveat": self.caveat,
        }
        return {**facts, "claims": self.claims, "variants": self.study.summary()["variants"]}

    def table(self) -> Table:
        """Return the verdicts as a table."""
        rows = [
            [
                c["claim"],
                c["paper"],
                f"{c['measure']}: {with_interval(c['measured'], c['interval'])}",
                c["needs"],
                c["verdict"],
            ]
            for c in self.claims
        ]
        return Table(
            f"Claims, over {self.study.seeds} seeds",
            ["Claim", "Paper", "Ours", "Needs", "Verdict"],
            rows,
        )
