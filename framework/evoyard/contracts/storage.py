"""How controllers and learners declare the arrays that they need."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike


class Storage:
    """An array of floats that the host allocates."""

    def __init__(self, *shape: int) -> None:
        self.shape = tuple(int(length) for length in shape)


class Weights(Storage):
    """Parameters to train. For a learner they start normal, with the deviation `scale`.

    With `per_output`, the outputs are a weighted mean of the rows, and the head gives their first
    values and their limits. With `grows`, which names the option that bounds them, rows come
    into use through `Controller.grow`. Only the last weights can grow.
    """

    def __init__(
        self, *shape: int, scale: float = 0.1, per_output: bool = False, grows: str | None = None
    ) -> None:
        super().__init__(*shape)
        self.scale, self.per_output, self.grows = scale, per_output, grows


class Memory(Storage):
    """Values that carry over from step to step, and are zero when an episode starts."""


class Scratch(Storage):
    """Room for the working of one step."""


class Kept(Storage):
    """Values that are saved but not trained. `forward` only reads them."""

    def __init__(self, values: ArrayLike) -> None:
        self.values = np.atleast_1d(np.asarray(values, np.float32))
        super().__init__(*self.values.shape)


Arrays = Mapping[str, Storage | Sequence[Storage]]
