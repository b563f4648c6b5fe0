"""Q-learning and Sarsa, the baselines of Kuremoto et al., on any controller with a gradient."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from evoyard import (
    Arrays,
    Discrete,
    EpisodicTask,
    Head,
    Kept,
    Learner,
    Memory,
    Pupil,
    Scratch,
    Transition,
    add_scaled,
    clip,
    dot,
    option,
)

NETWORK_RATE = 0.1
AFTER_SCHEDULE = {"rate": 0.1, "temperature": 0.1}
MOST_VALUE = 2.0  # Of scaled rewards. A network that expects more is running away.
HORIZON_RATE = 0.01  # How fast the mean length of the episodes follows them.
MOST_PAIRS = 50_000  # Of a state and an action, for which Q-learning is the default.


class TemporalDifference(Learner):
    """Treats the outputs as the actions' values, and explores around the best of them."""

    rate: Annotated[float, Field(gt=0, le=1)] | Literal["auto"] = option(
        "auto",
        "The share of each error that an update removes. Auto falls with the visits to a row, "
        f"and is {NETWORK_RATE} for a network.",
    )
    discount: float = option(0.99, "Gamma: the worth of the next step's value.", ge=0, le=1)
    temperature: Annotated[float, Field(gt=0)] | Literal["auto"] = option(
        "auto",
        "Of a softmax head, in the units of the rewards. Auto takes the head 'epsilon-greedy', "
        "and scales a network's rewards so that its values stay near 1.",
    )
    epsilon: float = option(0.2, "Of that head: the chance of a random action.", ge=0, le=1)
    step_cost: float = option(0.0, "Taken from each reward while learning, but not from the score.")
    widening = 0.0

    @classmethod
    def defaults_for(
        cls, task: EpisodicTask, given: Mapping[str, Any], learns: bool
    ) -> dict[str, Any]:
        # What a schedule sets for a while has to be a number afterwards too.
        return {name: value for name, value in AFTER_SCHEDULE.items() if name in given}

    @property
    def head(self) -> dict[str, Any]:
        if self.temperature == "auto":
            return {"name": "epsilon-greedy", "epsilon": self.epsilon}
        return {"name": "softmax", "temperature": self.temperature}

    def check(self, head: Head) -> None:
        if self.temperature != "auto" or head.name != "softmax":
            super().check(head)

    def arrays(self, parameters: int, outputs: int) -> Arrays:
        arrays: dict[str, Any] = {"slope": Scratch(parameters), "signal": Scratch(outputs)}
        if self.rate == "auto":
            arrays |= {"visits": Kept(np.zeros(parameters)), "horizon": Kept(1), "age": Memory(1)}
        if self.temperature == "auto":
            arrays |= {"recent_return": Memory(1), "largest_return": Kept(0)}
        return arrays

    def next_value(self, agent: Pupil, step: Transition) -> float:
        """Return the value of the situation that a step led to."""
        raise NotImplementedError

    def update(self, agent: Pupil, notes: Any, step: Transition) -> None:
        future = 0.0 if step.done else self.discount * self.next_value(agent, step)
        action, reward = int(step.before.action[0]), step.reward - self.step_cost
        rate = self.rate_at(agent, notes, step) if self.rate == "auto" else self.rate
        if is_scaled := self.temperature == "auto" and not agent.averages_rows:
            reward, future = self.scaled(notes, reward), clip(future, -MOST_VALUE, MOST_VALUE)
        agent.evaluate(step.before)
        error = reward + future - step.before.outputs[action]
        if is_scaled:
            error -= self.widening * (max(step.before.outputs) - step.before.outputs[action])
        notes.signal[:] = 0.0
        if agent.averages_rows:  # Only the rows that were used change, however many there are.
            notes.signal[action] = rate * error
            agent.add_gradient(step.before, notes.signal, agent.all_weights)
        else:
            # Dividing by the gradient's squared length makes one rate suit networks of any size.
            notes.signal[action], notes.slope[:] = 1.0, 0.0
            agent.add_gradient(step.before, notes.signal, notes.slope)
            steepness = max(1.0, dot(notes.slope, notes.slope))
            add_scaled(agent.all_weights, rate * error / steepness, notes.slope)

    def rate_at(self, agent: Pupil, notes: Any, step: Transition) -> float:
        """Count a visit, and return the rate for it."""
        if not agent.averages_rows:
            return NETWORK_RATE
        # With the counts for its weights, the controller looks them up as it does the values.
        action = int(step.before.action[0])
        agent._replace(all_weights=notes.visits).evaluate(step.before)
        notes.signal[:] = 0.0
        notes.signal[action] = 1.0
        agent.add_gradient(step.before, notes.signal, notes.visits)
        # A mean over visits, which forgets the early ones as fast as news crosses an episode.
        notes.horizon[0] += HORIZON_RATE * (1 - notes.horizon[0] * (notes.age[0] == 0))
        notes.age[0] += 1
        patience = 1 + notes.horizon[0] / (1 + notes.horizon[0] * (1 - self.discount))
        return patience / (patience + step.before.outputs[action])

    def scaled(self, notes: Any, reward: float) -> float:
        """Return a reward as a share of the largest discounted return so far."""
        notes.recent_return[0] = self.discount * notes.recent_return[0] + reward
        notes.largest_return[0] = max(notes.largest_return[0], abs(notes.recent_return[0]))
        return reward / notes.largest_return[0] if reward else 0.0


class QLearning(TemporalDifference):
    """Learns the values of acting at one's best, whatever it does meanwhile."""

    name = "q-learning"
    # Advantage learning: a network's errors then seldom change which action is best.
    widening = 0.4

    @classmethod
    def is_default_for(cls, task: EpisodicTask) -> bool:
        # A task that numbers its states has few, and no network could generalize between them.
        inputs, actions = task.observations.inputs(), task.actions.flat()
        if not (isinstance(actions, Discrete) and task.agent_count == 1 and task.scores_return):
            return False
        is_numbered = inputs.size == 1 or min(Counter(inputs.groups).values(), default=0) > 1
        return is_numbered and inputs.states * actions.count <= MOST_PAIRS

    def next_value(self, agent: Pupil, step: Transition) -> float:
        agent.evaluate(step.after)
        return max(step.after.outputs)


class Sarsa(TemporalDifference):
    """Learns the values of the policy that it follows."""

    name = "sarsa"
    looks_ahead = True

    epsilon: float = option(
        0.05, "Of that head. It is small, since Sarsa values its slips too.", ge=0, le=1
    )

    def next_value(self, agent: Pupil, step: Transition) -> float:
        return step.after.outputs[int(step.after.action[0])]
