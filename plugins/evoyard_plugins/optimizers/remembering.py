"""What the searches that remember their best genomes have in common."""

from evoyard import Array, Search, State, option


class Remembering(Search):
    """A search whose state has `remembered` genomes and their `remembered_scores`."""

    reevaluate: bool = option(False, "Against noise, score the remembered bests anew each time.")

    @property
    def rescores(self) -> bool:
        return self.reevaluate

    def favourite(self, state: State) -> Array | None:
        scores = state.remembered_scores
        return state.remembered[scores.argmax()] if len(scores) else None
