import csv
import re
from pathlib import Path

import pytest

import evoyard
from support import Page, cli, cli_json, quick, write

HOSTILE = "=<script>[/bold]_$x^$ & 100% ../../é|\\"


def test_a_study_is_its_runs_and_can_be_given_more_seeds():
    vary = {"optimizer": ["pso", {"name": "ga", "population": 8}, "sga"], "task.poison": [0, 11]}
    study = evoyard.study(
        quick(), task="forage", seed=5, study={"seeds": 2, "vary": vary}, out="study"
    )
    alone = evoyard.run(
        quick(),
        task={"name": "forage", "poison": 0},
        optimizer={"name": "ga", "population": 8},
        seed=6,
    )
    assert study["ga population=8, poison=0"].runs[1].result["policy_sha256"] == alone.policy_sha256
    stamps = {file: file.stat().st_mtime_ns for file in Path("study").rglob("checkpoint.npz")}
    more = cli_json("resume", "study", "--set", "study.seeds=3")
    assert [variant["seeds"] for variant in more["variants"]] == [[5, 6, 7]] * 6
    assert stamps == {file: file.stat().st_mtime_ns for file in stamps}
    rows = list(csv.DictReader(Path("study/results.csv").read_text().splitlines()))
    assert [float(row["test_score"]) for row in rows] == [
        s for variant in more["variants"] for s in variant["test_scores"]
    ]
    assert len(Path("study/history.csv").read_text().splitlines()) == 1 + 18 * 4
    longer = evoyard.resume("study", budget={"iterations": 5})
    assert {run.result["iterations"] for variant in longer.variants for run in variant.runs} == {5}


def test_a_failed_run_is_recorded_and_stops_no_other():
    write(
        "fragile.py",
        "import os\nfrom evoyard.testing.partners import Climb\nclass F(Climb):\n    name = 'fragile'\n    def start(self, rng):\n        os._exit(7)",
    )
    plan = {"seeds": 2, "vary": {"optimizer": ["fragile", "pso"]}}
    study = evoyard.study(quick(), task="forage", plugins=["fragile.py"], study=plan, out="study")
    assert [(len(variant.runs), len(variant.failures)) for variant in study.variants] == [
        (0, 2),
        (2, 0),
    ]
    assert Path("study/results.csv").read_text().count("exit code 7") == 2
    assert "exit code 7" in Path(evoyard.report("study")).read_text()


def test_seeds_take_the_values_of_a_cycle_in_turn():
    (variant,) = evoyard.study(
        quick(), task="forage", study={"seeds": 3, "cycle": {"task.steps": [5, 9]}}
    ).variants
    assert [run.result["metrics"]["steps"] for run in variant.runs] == [5, 9, 5]


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"vary": {"optimizer.populaton": [1]}}, "Did you mean 'population'"),
        ({"vary": {"optimizer.population": 5}}, "expected a list"),
        ({"vary": {"seed": [1, 1]}}, "comes twice"),
        ({"variants": {"a": {"seed_share": 2}}}, "seed_share: expected a number above 0"),
        ({"cycle": {"task.food": [1, 99]}}, "do not fit"),
        (
            {"vary": {f"task.{key}": list(range(1, 1000)) for key in ("food", "poison", "steps")}},
            "past the limits",
        ),
    ],
)
def test_a_bad_study_is_refused_before_any_run(plan, message):
    with pytest.raises(evoyard.InputError, match=message):
        evoyard.study(task="forage", study=plan, out="study")
    assert not Path("study").exists()


def test_a_report_is_offline_and_labels_stay_text_everywhere():
    config = f"task = 'forage'\nbudget.iterations = 6\n[study]\nseeds = 3\nvariants = {{ '{HOSTILE}' = {{ optimizer = 'pso' }}, b = {{}} }}"
    shown = cli("study", write("s.toml", config), "--out", "study", env={"COLUMNS": "250"}).stdout
    page = Page(cli_json("report", "study")["report"])
    assert HOSTILE in shown
    assert HOSTILE in page.text
    assert "script" not in page.tags
    assert len(page.links) == 8 + 5  # The usual ones, three metrics, sigma and the episodes.
    assert all(link.startswith("data:image/png") for link in page.links)
    for kind, magic in (("png", b"\x89PNG"), ("pdf", b"%PDF")):
        assert [
            file.read_bytes()[:4] for file in Path("study/report-figures").glob(f"*.{kind}")
        ] == [magic] * 13
    assert sorted(path.name for path in Path().iterdir()) == ["s.toml", "study"]
    assert (
        list(csv.reader(Path("study/results.csv").read_text("utf-8").splitlines()))[1][0]
        == f"'{HOSTILE}"
    )
    assert r"\_\$x\textasciicircum{}\$ \& 100\% ../../é\textbar{}\textbackslash{}" in Path(
        "study/summary.tex"
    ).read_text("utf-8")
    rows = Path("study/summary.md").read_text("utf-8").splitlines()[2:6]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {7}


def test_runs_that_differ_in_their_seeds_alone_are_one_variant():
    for name, settings in {"a": {}, "b": {"seed": 1}, "c": {"optimizer": "pso"}}.items():
        evoyard.run(quick(), task="function", out=name, **settings)
    text = Page(evoyard.report("a", "b", "c", out="page.html")).text
    assert re.search(r"function \+ cmaes2.*function \+ pso1", text, re.DOTALL)


def test_a_variant_can_take_a_share_of_the_seeds():
    variants = {"cheap": {}, "dear": {"optimizer": "pso", "seed_share": 1 / 3}}
    evoyard.study(quick(), task="function", study={"seeds": 3, "variants": variants}, out="study")
    more = evoyard.resume("study", study={"seeds": 4})
    assert [[run.seed for run in v.runs] for v in more.variants] == [[0, 1, 2, 3], [0, 1]]
