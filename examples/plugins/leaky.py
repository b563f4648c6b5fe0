"""A controller with a memory: it sees the inputs, and a fading average of each."""

from evoyard import Controller, Memory, Weights, dot, sigmoid


class Leaky(Controller):
    """A linear controller over the inputs and their averages, whose rates are trained too."""

    name = "leaky"
    shown = "averages"

    def arrays(self, inputs, outputs):
        return {
            "rates": Weights(inputs.size),
            "present": Weights(outputs, inputs.size + 1),
            "past": Weights(outputs, inputs.size),
            "averages": Memory(inputs.size),
        }

    def forward(self, net, observation, outputs):
        for j in range(len(outputs)):
            now = dot(net.present[j], observation, net.present[j, -1])
            outputs[j] = dot(net.past[j], net.averages, now)
        for i in range(len(observation)):
            net.averages[i] += sigmoid(net.rates[i]) * (observation[i] - net.averages[i])
