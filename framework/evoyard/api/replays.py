"""A saved policy at work: shown, or as arrays."""

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from evoyard.api.runs import Location, open_run
from evoyard.arrays import Array
from evoyard.config.schema import MOST_EPISODES, Config
from evoyard.contracts.task import EpisodicTask
from evoyard.engine.trajectories import Recorder, Trajectory
from evoyard.errors import InputError
from evoyard.files import write_atomically
from evoyard.policy import Policy
from evoyard.records.result import Result
from evoyard.seeds import Purpose, Seeds
from evoyard.storage.folders import writing

if TYPE_CHECKING:
    from evoyard.views.episode import Episode

MOST_PICTURES, REPORTED_PICTURES = 300, 24


def replay(
    folder: Location | Result,
    *,
    gif: Location | None = None,
    episode: int = 0,
    rate: float | None = None,
    solution: int | None = None,
    plugins: Iterable[Any] = (),
    **settings: Any,
) -> None:
    """Show one of a run's test episodes in the terminal or the notebook, or write it as a GIF.

    `rate` is in rounds a second. `solution`, `task` and `seed` are as for `evaluate`.
    """
    from evoyard.views import Console
    from evoyard.views.player import watch

    played = recorded_episode(folder, episode, plugins, settings, solution=solution)
    console = Console()
    rate = rate or played.rate or min(30.0, max(6.0, len(played.frames) / 20))
    if gif is not None:
        content = played.gif(rate)
        with writing(Path(gif)):
            write_atomically(Path(gif), content)
    elif console.is_jupyter:
        from IPython.display import HTML, display

        content = base64.b64encode(played.gif(rate))
        display(HTML(f'<img alt="A test episode" src="data:image/gif;base64,{content.decode()}">'))
    else:
        watch(played, console, rate)


def rollout(
    folder: Location | Result,
    episodes: int = 1,
    *,
    solution: int | None = None,
    plugins: Iterable[Any] = (),
    **settings: Any,
) -> list[Trajectory]:
    """Return a run's first test episodes, each with its observations, actions and rewards.

    `solution`, `task` and `seed` are as for `evaluate`.
    """
    if not isinstance(episodes, int | np.integer) or not 1 <= episodes <= MOST_EPISODES:
        raise InputError(
            f"`episodes` is a whole number from 1 to {MOST_EPISODES:,}, not {episodes!r}."
        )
    task, policy, seeds = _test_episodes(open_run(folder, plugins, settings, solution), episodes)
    return Recorder(task, policy.acting_spec(), policy.values).record(seeds)


def recorded_episode(
    run: Location | Result,
    number: int,
    plugins: Iterable[Any],
    settings: dict[str, Any],
    pictures: int = MOST_PICTURES,
    solution: int | None = None,
) -> "Episode":
    """Play one of a run's test episodes, to be shown."""
    from evoyard.views.episode import Episode

    if not 0 <= number < MOST_EPISODES:
        raise InputError(f"Episodes are numbered from 0 to {MOST_EPISODES - 1:,}, not {number}.")
    task, policy, seeds = _test_episodes(open_run(run, plugins, settings, solution), number + 1)
    return Episode(task, policy, int(seeds[-1]), pictures)


def first_episode(folder: Path) -> "Episode":
    """Play the episode that a report shows."""
    return recorded_episode(folder, 0, (), {}, REPORTED_PICTURES)


def _test_episodes(run: tuple[Config, Policy], count: int) -> tuple[EpisodicTask, Policy, Array]:
    """Return a run's task and policy, and the seeds of its first test episodes."""
    config, policy = run
    if not isinstance(task := config.task, EpisodicTask):
        raise InputError(f"{task.label} has no episodes to replay.")
    seeds = task.fit_seeds(Seeds(config.seed).episodes(Purpose.TEST, count), "test")
    return task.purposed["test"], policy, seeds
