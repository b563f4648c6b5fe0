"""Q-learning and Sarsa, the baselines of Kuremoto et al., on any controller with a gradient."""

from typing import Any

from evoyard import Arrays, Learner, Pupil, Scratch, Transition, add_scaled, dot, option


class TemporalDifference(Learner):
    """Treats the outputs as the actions' values, and draws actions from their softmax."""

    rate: float = option(0.1, "The share of each error that an update removes.", gt=0, le=1)
    discount: float = option(0.99, "Gamma: the worth of the next step's value.", ge=0, le=1)
    temperature: float = option(0.1, "Of the softmax. Higher is more random.", gt=0)
    step_cost: float = option(0.0, "Taken from each reward while learning, but not from the score.")

    @property
    def head(self) -> dict[str, Any]:
        return {"name": "softmax", "temperature": self.temperature}

    def arrays(self, parameters: int, outputs: int) -> Arrays:
        return {"slope": Scratch(parameters), "signal": Scratch(outputs)}

    def next_value(self, agent: Pupil, step: Transition) -> float:
        """Return the value of the situation that a step led to."""
        raise NotImplementedError

    def update(self, agent: Pupil, notes: Any, step: Transition) -> None:
        future = 0.0 if step.done else self.discount * self.next_value(agent, step)
        action = int(step.before.action[0])
        agent.evaluate(step.before)
        error = step.reward - self.step_cost + future - step.before.outputs[action]
        notes.signal[:] = 0.0
        if agent.averages_rows:  # Only the rows that were used change, however many there are.
            notes.signal[action] = self.rate * error
            agent.add_gradient(step.before, notes.signal, agent.all_weights)
        else:
            # Dividing by the gradient's squared length makes one rate suit networks of any size.
            notes.signal[action], notes.slope[:] = 1.0, 0.0
            agent.add_gradient(step.before, notes.signal, notes.slope)
            steepness = max(1.0, dot(notes.slope, notes.slope))
            add_scaled(agent.all_weights, self.rate * error / steepness, notes.slope)


class QLearning(TemporalDifference):
    """Learns the values of acting at one's best, whatever it does meanwhile."""

    name = "q-learning"

    def next_value(self, agent: Pupil, step: Transition) -> float:
        agent.evaluate(step.after)
        return max(step.after.outputs)


class Sarsa(TemporalDifference):
    """Learns the values of the policy that it follows."""

    name = "sarsa"
    looks_ahead = True

    def next_value(self, agent: Pupil, step: Transition) -> float:
        return step.after.outputs[int(step.after.action[0])]
