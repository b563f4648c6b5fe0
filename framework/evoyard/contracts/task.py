"""What all tasks have, and the two kinds with episodes: compiled and Python."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from evoyard import generators
from evoyard.arrays import Array
from evoyard.contracts.component import Component, option
from evoyard.contracts.drawing import Drawing
from evoyard.errors import PluginError, blaming
from evoyard.history import USUAL
from evoyard.kit.randomness import Random
from evoyard.seeds import shortened
from evoyard.spaces import Space
from evoyard.units import Units
from evoyard.wrappers import refuse_running_statistics

if TYPE_CHECKING:
    from evoyard import Policy

PURPOSES = ("training", "validation", "test")
RENDER_MODES = ("rgb_array", "ansi")
MOST_AGENTS = 1000
USUAL_METRICS = ("return", "steps", "rounds")


class BaseTask(Component):
    """Something to be good at."""

    kind = "task"
    metrics: ClassVar[tuple[str, ...]] = ()
    """The names of what is measured in each episode, beside `return`, `steps` and `rounds`."""
    is_costly: ClassVar[bool] = False
    """Whether a step takes microseconds or more, as in Python, and not nanoseconds."""

    @classmethod
    def table_for(cls, value: Any) -> dict[str, Any] | None:
        """Return the options for something that was given in place of a task, if it is of the
        kind that this task wraps. Raise ValueError, with what to write, if it nearly is."""
        return None

    @property
    def solved(self) -> float | None:
        """The score from which the task counts as solved."""
        return None

    @property
    def preferred_preset(self) -> str | None:
        """A preset whose controller and optimizer suit it, with these options, better than those
        of the preset with its name. They serve a config that says nothing of either."""
        return None

    @property
    def foreign_code(self) -> list[Any]:
        """Classes and functions of others that it runs. Runs record the packages that they use."""
        return []

    @property
    def wants_workers(self) -> bool:
        """Whether it runs in worker processes."""
        return False

    @property
    def hang_seconds(self) -> float | None:
        """The seconds after which one call of its code counts as hung, in a worker."""
        return None

    @property
    def can_draw(self) -> bool:
        """Whether it can draw its state."""
        return False

    @property
    def competes(self) -> bool:
        """Whether it has teams that each have a score of their own."""
        return False

    def for_purpose(self, purpose: str) -> Self:
        """Return the task for "training", "validation" or "test" episodes, if those differ."""
        return self

    @cached_property
    def purposed(self) -> dict[str, Self]:
        """What `for_purpose` gives for each purpose. One policy has to fit them all."""
        with blaming(self.label):
            tasks = {purpose: self.for_purpose(purpose) for purpose in PURPOSES}
            for purpose, task in tasks.items():
                if task is not self and task._interface() != self._interface():
                    raise PluginError(
                        f"{self.label}: `for_purpose('{purpose}')` gives a task with "
                        f"{task._interface()}, but the policy is for {self._interface()}."
                    )
        return tasks

    def _interface(self) -> str:
        """Describe what a policy for this task has to fit."""
        return "no spaces"

    def has_spaces_of(self, other: "BaseTask") -> bool:
        """Say whether two tasks have the same spaces, down to their bounds."""
        return bool(self._described() == other._described())

    def _described(self) -> Any:
        return None

    def score(self, metrics: Mapping[str, Array]) -> Array:
        """Turn each episode's metrics into its score, with numpy. Higher is better."""
        return metrics["return"]

    def history_columns(self, metrics: Mapping[str, float]) -> Mapping[str, float]:
        """Return what to add to the history, from the mean metrics of an iteration's best."""
        return {name: metrics[name] for name in self.metrics if name not in USUAL}

    def baselines(self, metrics: Mapping[str, float]) -> Mapping[str, float]:
        """Return the scores that a result should beat, from its test's mean metrics. Each is named
        for what gets it, such as "always buying"."""
        return {}

    def closing_figures(self, policy: "Policy") -> dict[str, float | str]:
        """Return anything more that a run should end by showing, by name."""
        return {}


class EpisodicTask(BaseTask):
    """A world in which agents observe and act."""

    @property
    def observations(self) -> Space:
        """What an agent sees."""
        raise self.missing("observations")

    @property
    def actions(self) -> Space:
        """What an agent can do."""
        raise self.missing("actions")

    @property
    def step_limit(self) -> int:
        """The most rounds in an episode. In a round, each agent acts once."""
        raise self.missing("step_limit")

    @property
    def agent_count(self) -> int:
        """How many agents there are."""
        return sum(self.team_sizes.values()) or 1

    @property
    def team_sizes(self) -> Mapping[str, int]:
        """How many agents each team has, in the agents' order, if there are teams.

        Each team has weights of its own. If each is also a metric, they compete for those.
        """
        return {}

    @cached_property
    def team(self) -> str | None:
        """The team that `observations`, `actions`, `observe`, `step` and `end_round` are asked
        for. The host sets it, and compiled code knows it beforehand."""
        return next(iter(self.team_sizes), None)

    @cached_property
    def by_team(self) -> dict[range, Self]:
        """The task as each team meets it, by that team's agents. Without teams, all are one."""
        if not (sizes := self.team_sizes):
            return {range(self.agent_count): self}
        ends = pairwise(accumulate(sizes.values(), initial=0))
        return {range(*pair): self.given(team=name) for name, pair in zip(sizes, ends, strict=True)}

    def of_agent(self, agent: int) -> Self:
        """Return the task as an agent's team meets it."""
        return next(task for agents, task in self.by_team.items() if agent in agents)

    @property
    def competes(self) -> bool:
        """Whether each team is scored by the metric with its name, and not by `score`."""
        return bool(self.team_sizes) and self.team_sizes.keys() <= set(self.metrics)

    @property
    def behaviour(self) -> Mapping[str, tuple[float, float]]:
        """Metrics that tell policies apart, and their ranges: a search's default descriptors."""
        return {}

    @property
    def agent_names(self) -> Sequence[Any]:
        """What else the agents are called, beside their numbers."""
        return ()

    @property
    def scores_return(self) -> bool:
        """Whether the score is known to be the sum of the rewards, which learners maximize."""
        return not self.implements("score")

    @cached_property
    def policy_units(self) -> Units | None:
        """The units that `Policy.act` speaks, if they are not those of `observe` and `step`.

        When a saved policy is tested, the host sets this to the policy's own.
        """
        return None

    def draw(self, state: Any) -> Drawing | None:
        """Describe a picture of a `Task`'s state. This is ordinary Python, and is not compiled."""
        return None

    def rendering(self) -> Self | None:
        """Return a copy whose environments `render` pictures of their own, if they can."""
        return None

    def fit_seeds(self, seeds: Array, purpose: str) -> Array:
        """Return the 64-bit seeds of some episodes, in the size that it takes."""
        return seeds

    def _described(self) -> Any:
        teams = self.by_team.items()
        return [(t.team, n, t.observations.describe(), t.actions.describe()) for n, t in teams]

    def _interface(self) -> str:
        """Describe the inputs, the actions and the agents."""
        return "; ".join(
            f"{task.observations.inputs().size} inputs, the actions {task.actions.flat()} and "
            f"{len(agents)} agent(s)"
            for agents, task in self.by_team.items()
        )


class Task(EpisodicTask):
    """A task written for one episode, which the engine compiles and runs on many at once.

    The state is a NamedTuple of numbers, an Enum's members, tuples, arrays, CellSets and the
    episode's Random.
    """

    simultaneous: ClassVar[bool] = False
    """Whether all agents observe before any acts. Otherwise each sees what those before it did."""

    def reset(self, rng: Random) -> Any:
        """Return the first state of an episode."""
        raise self.missing("reset")

    def observe(self, state: Any, agent: int) -> Any:
        """Return what an agent sees, as a tuple of numbers."""
        raise self.missing("observe")

    def step(self, state: Any, agent: int, action: Any) -> tuple[Any, float, bool]:
        """Return the next state, the reward, and whether this agent is done.

        The action is an integer for Discrete actions, and an array for a Box.
        """
        raise self.missing("step")

    def advance(self, state: Any) -> Any:
        """Return the state after the world's own move, once all agents have acted in a round."""
        return state

    def end_round(self, state: Any, agent: int) -> float:
        """Return a further reward for an agent that is not done, after `advance`."""
        return 0.0

    def measure(self, state: Any) -> tuple[float, ...]:
        """Return the values of `metrics` from an episode's last state."""
        return ()

    @property
    def can_draw(self) -> bool:
        """Whether it defines `draw`."""
        return self.implements("draw")


class Guarded(BaseTask):
    """A task that runs users' Python, which may crash or hang, in worker processes."""

    is_costly = True

    timeout: float = option(300.0, "Seconds after which one call counts as hung.", gt=0)
    isolate: bool = option(True, "Run in worker processes. Turn off to use a debugger.")

    @property
    def wants_workers(self) -> bool:
        """Whether it runs in worker processes."""
        return self.isolate

    @property
    def hang_seconds(self) -> float | None:
        """Its `timeout`."""
        return self.timeout


class PythonTask(EpisodicTask, Guarded):
    """A task that wraps an environment with Gymnasium's `reset` and `step`."""

    environments: int = option(32, "The most environments open in one process.", ge=1, le=128)
    seed_bits: Literal[32, 64] = option(32, "The size of the seeds that `reset` gets.")
    earlier_defaults = {"seed_bits": 64}

    render_mode = None
    """How its environments are to render, for a replay. The host sets it."""

    def make(self) -> Any:
        """Return a new environment."""
        raise self.missing("make")

    def fit_seeds(self, seeds: Array, purpose: str) -> Array:
        """Cut seeds down to `seed_bits`."""
        return seeds if self.seed_bits == 64 else shortened(seeds, purpose)

    def new_environment(self) -> Any:
        """Call `make`, so that all copies are alike even if it draws from a global generator."""
        with generators.borrowed():
            generators.seed(0)
            environment = self.make()
        refuse_running_statistics(environment)
        if self.render_mode:
            getattr(environment, "unwrapped", environment).render_mode = self.render_mode
        return environment

    def rendering(self) -> Self | None:
        """Go by the environment's `metadata["render_modes"]`, as Gymnasium does."""
        environment = self.new_environment()
        offered = getattr(environment, "metadata", {}).get("render_modes", ())
        if hasattr(environment, "close"):
            environment.close()
        mode = next((mode for mode in RENDER_MODES if mode in offered), None)
        return self.given(render_mode=mode) if mode else None


class ParallelTask(PythonTask):
    """A task that wraps an environment with PettingZoo's parallel `reset`, `step` and `agents`.

    It gives the `agent_names`, team by team. The return is the sum of all agents' rewards, and a
    metric with a team's name is that of its own agents.
    """

    @property
    def agent_count(self) -> int:
        """How many agents there can be."""
        return len(self.agent_names)
