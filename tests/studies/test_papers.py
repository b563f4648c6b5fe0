import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

import evoyard
from evoyard import Choice, Claim, Figure, Paper, Reading
from evoyard.studies.verdicts import judge
from evoyard_tasks.forage.paper import Moutarde
from support import Page, cli, cli_json, quick


@pytest.mark.parametrize(
    ("least", "verdict"), [(2, "reproduced"), (4.5, "inconclusive"), (8, "not reproduced")]
)
def test_verdicts_follow_from_the_interval(least, verdict):
    assert judge(Claim("", "", "", [np.arange(10.0)], at_least=least))["verdict"] == verdict
    assert judge(Claim("", "", "", [np.array([99.0])], at_least=least))["verdict"] == "inconclusive"


class Folklore(Paper):
    """Everybody, "CMA-ES beats guessing"."""

    name = "folklore"

    def study(self):
        return {
            "task": "function",
            "budget": {"evaluations": 900},
            "study": {"vary": {"optimizer": ["cmaes", "random"]}},
        }

    def claims(self, study):
        cmaes, random = study["cmaes"].values(), study["random"].values()
        return [
            Claim("It wins", "yes", "gap", [cmaes, random], Claim.difference, at_least=0),
            Claim("Guesses miss", "yes", "score", [random], at_most=-1e-3),
            Claim("Guesses hit", "yes", "score", [random], at_least=-1e-3),
        ]

    def figures(self):
        return [Figure("Both", ["cmaes", "random"])]


def test_anyone_can_package_a_paper():
    found = evoyard.reproduce(Folklore, seeds=6, out="paper")
    assert json.loads(Path("paper/claims.json").read_text())["claims"][0]["verdict"] == "reproduced"
    assert "It wins" in Page(found.report).text


def test_each_claim_is_judged_under_the_readings_that_bear_on_it():
    class Open(Folklore):
        def choices(self):
            short = Reading("short", {"budget.evaluations": 30}, {"cmaes": 6 / 7})
            return [
                Choice("Its budget", "900", [short]),
                Choice("The dimensions", "Ten", [Reading("eight", {"task.dimensions": 8})]),
            ]

    found = evoyard.reproduce(Open, seeds=7, out="paper")
    runs = {variant.name: len(variant.runs) for variant in found.study.variants}
    assert runs == {
        "cmaes": 7,
        "random": 7,
        "cmaes (short)": 6,
        "cmaes (eight)": 7,
        "random (eight)": 7,
    }
    wins, misses, hits = found.claims
    assert (wins["holds"], wins["holds_under"]) == ("some", ["main", "eight"])
    gap = found.study["cmaes (short)"].values().mean() - found.study["random"].values().mean()
    assert wins["readings"]["short"]["measured"] == pytest.approx(gap)
    assert (misses["holds"], list(misses["readings"]), hits["holds"]) == ("all", ["eight"], "none")
    assert "Holds under some: main, eight" in Page(found.report).text
    assert "Its budget" in Page(found.report).text
    assert Path("paper/report-figures/claims-across-readings.pdf").exists()


def test_a_reading_of_a_variant_that_is_not_there_is_refused():
    class Astray(Folklore):
        def choices(self):
            return [Choice("", "", [Reading("other", {}, {"cmaez": 1})])]

    with pytest.raises(evoyard.InputError, match="Did you mean 'cmaes'"):
        evoyard.reproduce(Astray)


def test_a_study_of_a_paper_that_has_changed_keeps_its_verdicts():
    class Earlier(Folklore):
        name = "moutarde"

    evoyard.reproduce(Earlier, seeds=1, out="paper")
    text = Page(cli_json("report", "paper")["report"]).text
    assert "It wins" in text
    assert "the paper has changed" in text


def test_moutarde_is_judged_under_every_reading():
    class Brief(Moutarde):
        name = "brief"

        def study(self):
            return super().study() | {
                "evaluation": quick()["evaluation"],
                "task": {"name": "forage", "steps": 10},
            }

    found = evoyard.reproduce(Brief, seeds=1, out="out")
    assert not found.failed
    assert all(claim["measured"] is not None for claim in found.claims)
    assert list(found.claims[-2]["readings"]) == [other.name for other in Moutarde().readings()]
    assert len(list(Path("out/report-figures").glob("figure-*.pdf"))) == 4
    preset = evoyard.run("forage-pso", budget={"iterations": 1}, out="run")
    stored = tomllib.loads((preset.folder / "config.toml").read_text())
    assert found.study["PSO 30"].config["optimizer"] == stored["optimizer"]


def test_kuremoto_is_reproduced_in_one_command():
    shown = cli("reproduce", "kuremoto", "--seeds", 1, "--out", "out").stdout
    claims = json.loads(Path("out/claims.json").read_text())["claims"]
    assert all(claim["measured"] is not None and claim["claim"] in shown for claim in claims)
    assert len(claims[-1]["readings"]) == 4
    assert len(list(Path("out/report-figures").glob("figure-*.pdf"))) == 3
