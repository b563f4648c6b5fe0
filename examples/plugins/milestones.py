"""A reporter."""

import sys

from evoyard import Reporter, option


class Milestones(Reporter):
    """Prints a line whenever validation improves by enough."""

    name = "milestones"

    gain: float = option(0.0, "The least improvement worth a line.", ge=0)

    def started(self, run):
        self.best = None

    def iterated(self, run, record):
        score = record.validation_score
        if score is not None and (self.best is None or score > self.best + self.gain):
            self.best = score
            print(f"iteration {record.iteration}: validation {score:.4g}", file=sys.stderr)
