"""The self-organizing fuzzy neural network of Kuremoto et al., Eqs. 1 to 3 and 8 to 10."""

import math
from typing import Any, Literal

import numpy as np

from evoyard import (
    Array,
    Arrays,
    Controller,
    Inputs,
    Kept,
    Scratch,
    Size,
    Weights,
    add_scaled,
    option,
)


class Sofnn(Controller):
    """Fuzzy rules that are added as new inputs are met. Outputs are their weighted mean.

    A rule has one Gaussian membership function for each input.
    """

    name = "sofnn"
    shown = "firing"

    width: float = option(0.3, "The deviation of each membership function.", gt=0)
    threshold: float = option(
        0.4, "F: an input with no membership above it gets a new one.", gt=0, lt=1
    )
    growth: Literal["combination", "literal"] = option(
        "combination",
        "Add a rule for each new combination of memberships, or only with a new one (Eq. 3).",
    )
    max_rules: Size = option(1000, "The run stops if more rules are needed.", ge=1, le=100_000)

    @property
    def reach(self) -> float:
        """How far from its centre a membership function falls to the threshold."""
        return self.width * math.sqrt(-2 * math.log(self.threshold))

    def arrays(self, inputs: Inputs, outputs: int) -> Arrays:
        room = np.broadcast_to(np.float32(0), (inputs.size, self.max_rules))
        return {
            "rule_count": Kept(0),
            "rule_centres": Kept(room),
            "membership_counts": Kept(np.zeros(inputs.size)),
            "membership_centres": Kept(room),
            "nearest": Scratch(inputs.size),
            "firing": Scratch(self.max_rules),
            "rules": Weights(self.max_rules, outputs, per_output=True, grows="max_rules"),
        }

    def forward(self, net: Any, observation: Array, outputs: Array) -> None:
        firing = net.firing[: int(net.rule_count[0])]
        # The product of Gaussians (Eqs. 1 and 2) is a Gaussian of the distance to the rule.
        for k in range(len(firing)):
            distance = 0.0
            for i in range(len(observation)):
                distance += (observation[i] - net.rule_centres[i, k]) ** 2
            firing[k] = distance
        # Measuring from the nearest rule cancels in the mean, and cannot underflow to 0 / 0.
        least, total, sharpness = min(firing) if len(firing) else 0.0, 0.0, 0.5 / self.width**2
        for k in range(len(firing)):
            firing[k] = math.exp((least - firing[k]) * sharpness)
            total += firing[k]
        share = 1 / max(total, 1.0)
        for k in range(len(firing)):
            firing[k] *= share
        for j in range(len(outputs)):
            mean = 0.0
            for k in range(len(firing)):
                mean += firing[k] * net.rules[k, j]
            outputs[j] = mean

    def gradient(self, net: Any, observation: Array, signal: Array, into: Any) -> None:
        for k in range(int(net.rule_count[0])):
            add_scaled(into.rules[k], net.firing[k], signal)

    def grow(self, net: Any, observation: Array) -> int:
        rules, is_new = int(net.rule_count[0]), False
        for i in range(len(observation)):
            centres, x = net.membership_centres[i], observation[i]
            count, nearest = int(net.membership_counts[i]), math.inf
            for s in range(count):
                nearest = centres[s] if abs(x - centres[s]) < abs(x - nearest) else nearest
            if abs(x - nearest) > self.reach:  # Eq. 3
                if rules == self.max_rules:
                    return rules + 1
                centres[count], nearest, is_new = x, x, True
                net.membership_counts[i] = count + 1
            net.nearest[i] = nearest
        if not is_new and (self.growth == "literal" or self.has_rule(net, rules)):
            return rules
        if rules < self.max_rules:
            for i in range(len(observation)):
                net.rule_centres[i, rules] = net.nearest[i]
            net.rule_count[0] = rules + 1
        return rules + 1

    def has_rule(self, net: Any, rules: int) -> bool:
        """Say whether some rule joins the nearest membership functions."""
        found = False
        for k in range(rules):
            same = True
            for i in range(len(net.nearest)):
                same &= net.rule_centres[i, k] == net.nearest[i]
            found |= same
        return found
