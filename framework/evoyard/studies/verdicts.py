"""Judges a paper's claims by one rule, under its main reading and under the others."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from evoyard.cards import html_table
from evoyard.contracts.paper import Claim, Paper, Reading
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
REPRODUCED, REFUTED, INCONCLUSIVE = "reproduced", "not reproduced", "inconclusive"
MAIN = "main"


def judge(claim: Claim) -> dict[str, Any]:
    """Return a claim with our figure, its interval and the verdict."""
    limits = {"at least": claim.at_least, "at most": claim.at_most}
    needs = (f"{words} {limit:g}" for words, limit in limits.items() if math.isfinite(limit))
    facts = {"claim": claim.claim, "paper": claim.paper, "measure": claim.measure}
    return {**facts, "needs": " and ".join(needs), **_finding(claim)}


def _finding(claim: Claim) -> dict[str, Any]:
    has_data = all(sample.size for sample in claim.samples)
    measured = float(claim.statistic(*claim.samples, axis=-1)) if has_data else math.nan
    low, high = interval(claim.statistic, *claim.samples) if has_data else (math.nan, math.nan)
    if claim.at_least <= low and high <= claim.at_most:
        verdict = REPRODUCED
    else:
        verdict = REFUTED if high < claim.at_least or low > claim.at_most else INCONCLUSIVE
    runs = [sample.shape[-1] for sample in claim.samples]
    return as_json(
        {"measured": measured, "interval": (low, high), "runs": runs, "verdict": verdict}
    )


def _across(main: Claim, others: dict[str, Claim]) -> dict[str, Any]:
    """Judge a claim under the main reading, and under each other one that bears on it."""
    judged = judge(main)
    readings = {
        name: _finding(claim)
        for name, claim in others.items()
        if not all(map(np.array_equal, claim.samples, main.samples))
    }
    verdicts = {name: found["verdict"] for name, found in ({MAIN: judged} | readings).items()}
    held = [name for name, verdict in verdicts.items() if verdict == REPRODUCED]
    holds = "all" if len(held) == len(verdicts) else "some" if held else "none"
    return judged | {"readings": readings, "holds": holds, "holds_under": held}


def _as_read(study: Study, reading: Reading) -> Study:
    """Return a study in which a reading's variants stand in for the main ones."""
    named = {variant.name: variant for variant in study.variants}
    variants = [
        replace(named.get(reading.variant(name), v), name=name) for name, v in named.items()
    ]
    return replace(study, variants=variants)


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
            readings = paper.readings()
            others = {
                reading.name: {c.claim: c for c in paper.claims(_as_read(study, reading))}
                for reading in readings
            }
            claims = [
                _across(c, {name: own[c.claim] for name, own in others.items() if c.claim in own})
                for c in paper.claims(study)
            ]
        excused = {*paper.may_fail, *(r.variant(name) for r in readings for name in paper.may_fail)}
        return cls(paper.name, paper.caveat, claims, study, study.failed - excused)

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
        return claims_table(self.claims, self.study.seeds)

    def _repr_html_(self) -> str:
        return html_table(**vars(self.table()))


def claims_table(claims: list[dict[str, Any]], seeds: int) -> Table:
    """Return claims, as claims.json holds them, as a table."""
    has_readings = any(claim.get("readings") for claim in claims)
    rows = [
        [
            c["claim"],
            c["paper"],
            f"{c['measure']}: {with_interval(c['measured'], c['interval'])}",
            c["needs"],
            c["verdict"],
            *([_where_it_holds(c)] if has_readings else []),
        ]
        for c in claims
    ]
    header = ["Claim", "Paper", "Ours", "Needs", "Verdict", *["Across readings"] * has_readings]
    return Table(f"Claims, over {'up to ' * has_readings}{seeds} seeds", header, rows)


def _where_it_holds(claim: dict[str, Any]) -> str:
    which = f": {', '.join(claim['holds_under'])}" * (claim["holds"] == "some")
    undecided = [
        name
        for name, found in ({MAIN: claim} | claim["readings"]).items()
        if found["verdict"] == INCONCLUSIVE
    ]
    if len(undecided) > len(claim["readings"]):
        return "Inconclusive under all"
    rest = ", ".join(undecided)
    return f"Holds under {claim['holds']}{which}" + f". Inconclusive under {rest}" * bool(rest)


def choices_table(paper: Paper) -> Table:
    """Return what a paper leaves open, and how it is read."""
    with blaming(paper.label):
        rows = [
            [choice.question, choice.answer, "; ".join(other.name for other in choice.others)]
            for choice in paper.choices()
        ]
    return Table("How we read it", ["The paper leaves open", "Main reading", "Also judged"], rows)
