"""Replays and reports of an environment show its own pictures, or else labelled traces."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

import evoyard
from evoyard.api.replays import recorded_episode
from evoyard.seeds import Purpose, Seeds
from evoyard.views import Console, Screen
from evoyard.views.round import draw_round
from support import Page, cli, quick, write

pytestmark = pytest.mark.filterwarnings("ignore::evoyard.errors.Caution")
LAMP = """
    import gymnasium, numpy as np

    class Lamp(gymnasium.Env):
        metadata = {"render_modes": %r, "render_fps": 10}
        observation_space, action_space = gymnasium.spaces.Box(0, 1), gymnasium.spaces.Discrete(2)

        def reset(self, seed=None, options=None):
            self.time = 0
            return [0.5], {}

        def step(self, action):
            self.time += 1
            return [0.5], float(action), self.time == 700, False, {}

        def render(self):
            %s
"""


def lamp(modes, rendering):
    write("lamp.py", LAMP % (modes, rendering))
    task = {"name": "gymnasium", "id": "lamp:Lamp", "isolate": False}
    evoyard.run(quick(1), task=task, optimizer={"name": "random", "population": 2}, out="run")


def test_the_pictures_are_those_that_gymnasium_renders():
    result = evoyard.run(quick(2), task={"name": "FrozenLake-v1", "isolate": False}, out="run")
    episode = recorded_episode("run", 0, (), {})
    env = gymnasium.make("FrozenLake-v1", render_mode="rgb_array")
    env.reset(seed=int(result.config.task.fit_seeds(Seeds(0).episodes(Purpose.TEST, 1), "test")[0]))
    for number, action in enumerate(evoyard.rollout(result)[0].actions, 1):
        env.step(action)
        assert (np.asarray(episode.rendering(number)) == env.render()).all()
    assert "as the environment renders it" in Page(evoyard.report("run")).text
    screen = draw_round(episode, Screen(100, 30), 0)
    colours = {segment.style.color for segment in Console().render(screen) if "▀" in segment.text}
    assert len(colours) > 10
    assert "▀" not in cli("replay", "run").stdout  # Without colours, those would show nothing.


def test_a_long_episode_plays_evenly_and_in_its_own_time():
    lamp(["rgb_array"], "return np.full((9, 9, 3), self.time // 3, np.uint8)")
    evoyard.replay("run", gif="lamp.gif")
    gif, shades = Image.open("lamp.gif"), []
    assert gif.info["duration"] == 4 * 100
    for number in range(gif.n_frames):
        gif.seek(number)
        shades.append(gif.convert("L").getpixel((200, 200)))
    assert shades == pytest.approx(np.arange(0, 701, 4) // 3, abs=4)


def test_text_is_shown_as_text():
    lamp(["ansi"], r'return f"tick \x1b[41m{self.time}\x1b[0m\nlamp"')
    assert "tick 700" in cli("replay", "run").stdout
    evoyard.replay("run", gif="lamp.gif")
    assert Path("lamp.gif").stat().st_size > 10_000


@pytest.mark.parametrize("modes", [[], ["rgb_array"]])
def test_without_a_rendering_the_traces_have_names(modes):
    lamp(modes, "raise RuntimeError('no screen')")
    shown = cli("replay", "run")
    assert "input 0" in shown.stdout
    assert ("cannot render here, so traces are shown: no screen" in shown.stderr) == bool(modes)
