"""What a notebook shows, and TensorBoard."""

import base64
import io
import re
import struct
from pathlib import Path
from xml.etree import ElementTree

import nbclient
import nbformat
import numpy as np
import pytest
from PIL import Image
from tensorboardX.proto.event_pb2 import Event

import evoyard
from support import ROOT, quick

pytestmark = pytest.mark.filterwarnings("ignore::evoyard.Notice")


def test_the_notebook_for_a_class_runs_and_shows_its_results():
    notebook = nbformat.read(ROOT / "examples/class.ipynb", 4)
    nbclient.execute(notebook, timeout=300)
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", ())]
    run, replay, test, warm, study = (data["text/html"] for data in shown if "text/html" in data)
    assert all("<table" in html and "<svg" in html for html in (run, warm, study))
    assert "Test score" in test
    gif = Image.open(io.BytesIO(base64.b64decode(re.search('base64,(.*?)"', replay)[1])))
    assert gif.n_frames > 100


def test_a_card_has_the_curve_and_keeps_names_as_text():
    variants = {"<b>&": {}, "other": {"optimizer": "pso"}}
    study = evoyard.study(quick(9), task="function", study={"seeds": 2, "variants": variants})
    assert "<b>&" in ElementTree.fromstring(f"<div>{study._repr_html_()}</div>").itertext()

    result = evoyard.run(quick(9), task="function")
    chart = ElementTree.fromstring(f"<div>{result._repr_html_()}</div>")[-1]
    line = [part.get("d") for part in chart if part.get("stroke-width")][-1]
    x, y = np.array(re.findall(r"([\d.]+),([\d.]+)", line), float).T
    steps, scores = (
        [row[name] for row in result.history] for name in ("steps", "validation_score")
    )
    assert np.corrcoef(x, steps)[0, 1] > 0.9999 < np.corrcoef(-y, scores)[0, 1]


def events(folder):
    for file in sorted(Path(folder).glob("events*")):
        content = io.BytesIO(file.read_bytes())
        while head := content.read(12):
            event = Event.FromString(content.read(struct.unpack("<Q", head[:8])[0] + 4)[:-4])
            yield from ((value.tag, event.step, value) for value in event.summary.value)


@pytest.mark.parametrize("optimizer", ["pso", "sga"])
def test_tensorboard_gets_the_history_and_the_population(optimizer):
    config = quick(5, task="forage", optimizer=optimizer, reporters=["tensorboard"])
    result = evoyard.run(config, out="run")
    written = {(tag, step): value for tag, step, value in events("run/tensorboard")}
    for tag, column in {
        "score/best": "best_score",
        "columns/food": "food",
        "run/steps": "steps",
    }.items():
        values = [written[tag, step].simple_value for step in range(1, 6)]
        assert values == pytest.approx([row[column] for row in result.history])
    assert written["score/test", 5].simple_value == pytest.approx(result.test_score)
    if optimizer == "pso":
        scores = written["population/scores", 5].histo
        assert (scores.num, scores.max) == (30, result.history[-1]["best_score"])
        assert written["population/genes", 5].histo.num == 30 * 40


@pytest.mark.parametrize("task", ["forage", {"name": "function", "integers": [0]}], ids=str)
def test_a_reporter_sees_the_candidates_that_were_scored(task):
    class Witness(evoyard.Reporter):
        name = "witness"

        def iterated(self, run, record):
            seen.append((run.generation, record))

    seen = []
    evoyard.run(quick(), task=task, optimizer="pso", reporters=[Witness])
    for (genomes, scores, metrics), record in seen:
        assert scores.max() == record.best_score
        if task == "forage":
            assert genomes.std(axis=0).mean() == pytest.approx(record.diversity)
            assert scores == pytest.approx((metrics["food"] - metrics["poison"]) / 6)
        else:
            assert metrics["value"] == pytest.approx((genomes**2).sum(axis=1))
    assert len(seen) == 4
