"""Which components go together. What cannot is refused before the run, with what would work."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from evoyard.arrays import Array
from evoyard.config.draft import Draft
from evoyard.config.fitting import CHOSEN
from evoyard.config.schema import Phase
from evoyard.config.validation import component
from evoyard.contracts.component import Component
from evoyard.contracts.controller import Controller, Head
from evoyard.contracts.objective import Objective
from evoyard.contracts.optimizer import MOST_GENES, Learner, Optimizer, Search, SearchSpace
from evoyard.contracts.storage import Weights
from evoyard.contracts.task import BaseTask, EpisodicTask
from evoyard.coordinates import Coordinates
from evoyard.errors import EvoyardError, InputError, PluginError, blaming
from evoyard.policy.scaling import Scaling
from evoyard.policy.spec import PolicySpec
from evoyard.registry import Registry
from evoyard.spaces import Box, Discrete

NARROWEST_START = 1e-6
MOST_PARAMETERS = 5_000_000
MOST_OTHER_VALUES = 20_000_000
MOST_CARRIED = 1_000_000


def choose_head(
    task: BaseTask, optimizer: Optimizer, draft: Draft, registry: Registry
) -> Head | None:
    """Return the head that the config names, or that the learner needs, or that suits the task."""
    if not isinstance(task, EpisodicTask):
        return None
    with blaming(task.label):
        actions = task.actions.flat()
    key = ("controller", "head")
    named: Any = draft.data.get("controller", {}).get("head") or {}
    if not isinstance(named, dict):
        raise draft.refusal(key, f"expected the name of a head, or a table, not {named!r}.")
    if isinstance(optimizer, Learner):
        usual, suited = optimizer.head, optimizer.head_for(task)
        if suited != usual["name"] and "name" not in named and _takes(suited, named, registry):
            usual = {"name": suited}
            draft.merge({"controller.head": usual}, CHOSEN)
    else:
        usual = {"name": _default_head(actions, registry)}
    if named.get("name") not in (None, usual["name"]):
        usual = {}
    for option in set(named) & set(usual) - {"name"}:
        raise draft.refusal((*key, option), f"'{optimizer.name}' sets it. Use optimizer.{option}.")
    table = usual | named
    if offer := registry.offers("head").get(str(table.get("name"))):
        table = offer.value.defaults_for(task, table, isinstance(optimizer, Learner)) | table
    head: Head = component("head", table, draft, key, registry)
    return head


def _default_head(actions: Box | Discrete, registry: Registry) -> str | None:
    heads = registry.offers("head").items()
    return next((name for name, offer in heads if offer.value.is_default_for(actions)), None)


def _takes(head: str, options: dict[str, Any], registry: Registry) -> bool:
    offer = registry.offers("head").get(head)
    return not offer or options.keys() <= {"name", *offer.value.model_fields}


def check_pairing(
    phase: Phase, controller: Controller | None, beside: Learner | None, registry: Registry
) -> int:
    """Refuse components that make no sense together, and sizes past the limits.

    Return the most parameters that a policy can have.
    """
    task, optimizer, head = phase.task, phase.optimizer, phase.head
    if not (isinstance(task, EpisodicTask) and controller and head):
        if isinstance(optimizer, Learner):
            raise InputError(
                f"{optimizer.label} learns from the steps of episodes, and task '{task.name}' has "
                "none. Name a search as the optimizer."
            )
        if isinstance(task, Objective) and isinstance(optimizer, Search):
            with blaming(task.label):
                search_space(optimizer, task.coordinates, guess=task.first_point)
        return 0
    with blaming(task.label):
        _check_teams(task, optimizer)
        specs = [
            PolicySpec(
                controller,
                (own is not task and team_head(head, own, registry)) or head,
                own.observations,
                own.actions,
                len(agents),
                Scaling.none(own.observations.inputs().size),
            )
            for agents, own in task.by_team.items()
        ]
    return sum(_check_policy(spec, phase, beside) for spec in specs)


def team_head(head: Head, task: EpisodicTask, registry: Registry) -> Head | None:
    """Return the default head for a team's actions, if a policy's own cannot choose among them."""
    actions = task.actions.flat()
    try:
        head.given(actions=actions).outputs()
    except ValueError:
        is_first = task.team == next(iter(task.team_sizes))  # The head was chosen for that one.
        return None if is_first else registry.find("head", _default_head(actions, registry))()
    return None


def _check_policy(spec: PolicySpec, phase: Phase, beside: Learner | None) -> int:
    task, optimizer, controller, head = phase.task, phase.optimizer, spec.controller, spec.head
    learner = optimizer if isinstance(optimizer, Learner) else beside
    with _pairing(learner or head, f"task '{task.name}'"):
        outputs = spec.outputs
    with _pairing(
        controller, f"task '{task.name}' and the {len(outputs)} outputs of head '{head.name}'"
    ):
        stores = spec.stores
        if not any(isinstance(storage, Weights) for _, storage, _ in stores.placed):
            raise ValueError("it has no Weights to train")
        if spec.capacity > MOST_PARAMETERS or max(stores.sizes) > MOST_OTHER_VALUES:
            raise ValueError(
                f"it would hold {max(stores.sizes):,} numbers. The most parameters are "
                f"{MOST_PARAMETERS:,}"
            )
    if isinstance(optimizer, Search):
        _check_size(optimizer, spec.capacity)
        if not spec.growth[1]:  # Otherwise the warm-up decides how many genes there are.
            search_space(optimizer, Coordinates(Box(-np.inf, np.inf, spec.capacity)))
    if beside and not spec.growth[1] and replace(spec, learner=beside).carried_rows > MOST_CARRIED:
        raise InputError(
            f"{beside.label} would need over {MOST_CARRIED:,} numbers for each episode. Use a "
            "smaller controller, or fewer agents."
        )
    if learner:
        with _pairing(learner, f"head '{head.name}'"):
            learner.check(spec.fitted_head())
        with _pairing(learner, f"controller '{controller.name}'"):
            if not controller.implements("gradient"):
                raise ValueError(
                    "it needs a `gradient`. Define one, or name a search as the optimizer"
                )
    return spec.capacity


def _check_teams(task: EpisodicTask, optimizer: Optimizer) -> None:
    if not (teams := task.team_sizes):
        return
    if len(teams) < 2 or min(teams.values()) < 1 or sum(teams.values()) != task.agent_count:
        raise PluginError(
            f"{task.label}: `team_sizes` needs two teams or more, none of them empty, with all "
            f"{task.agent_count} agents between them."
        )
    if 0 < len(unscored := [team for team in teams if team not in task.metrics]) < len(teams):
        raise PluginError(
            f"{task.label}: a team's score is the metric of its name. Add {unscored} to `metrics`."
        )
    if isinstance(optimizer, Learner):
        raise InputError(
            f"{task.label} has teams, which a search trains. Name a search as the optimizer, and "
            f"perhaps '{optimizer.name}' as the `learner` beside it."
        )


def search_space(
    search: Search, coordinates: Coordinates, spread: float = 1.0, guess: Array | None = None
) -> SearchSpace:
    """Combine the task's bounds, the search's own options, the controller's spread and a guess."""
    domain = coordinates.domain
    _check_size(search, domain.size)
    low, high = domain.low, domain.high
    if own := _box(search, "bounds", domain.size):
        low, high = np.maximum(low, own.low), np.minimum(high, own.high)
        if (low > high).any() or (low == high).all():
            raise InputError("optimizer.bounds lies outside the task's bounds.")
    if first := _box(search, "initial_range", domain.size):
        if not np.isfinite([first.low, first.high]).all():
            raise InputError("optimizer.initial_range needs finite ends.")
        start = np.clip(first.low, low, high), np.clip(first.high, low, high)
        if ((start[0] == start[1]) & (first.low < first.high) & (low < high)).any():
            raise InputError("optimizer.initial_range lies outside the bounds.")
        if guess is not None:  # It keeps its width, and moves there as far as the bounds allow.
            shift = np.clip(guess - (start[0] + start[1]) / 2, low - start[0], high - start[1])
            start = start[0] + shift, start[1] + shift
    else:
        closed = np.isfinite(low) & np.isfinite(high)
        # Next to a single far bound, a box of the usual width would be lost in rounding.
        reach = np.maximum(spread, NARROWEST_START * np.abs(np.clip(0, low, high)))
        if guess is not None:  # Its size is the best hint of each gene's scale.
            reach = np.maximum(reach, np.abs(guess))
        centre = np.clip(0 if guess is None else guess, low + reach, high - reach)
        start = (
            np.where(closed, low, np.maximum(centre - reach, low)),
            np.where(closed, high, centre + reach),
        )
    if guess is not None:
        guess = coordinates.genes(np.clip(guess, low, high))
    if coordinates.has_integers or coordinates.has_logs:
        (low, high), start = coordinates.span(low, high), coordinates.span(*start)
        if (low > high).any() or (start[0] > start[1]).any():
            raise InputError("optimizer.bounds or optimizer.initial_range holds no integer.")
    grain = coordinates.grain if coordinates.has_integers else None
    return SearchSpace(low, high, *start, guess, grain)


def _box(search: Search, option: str, dimensions: int) -> Box | None:
    try:
        return bounds.box(dimensions) if (bounds := getattr(search, option)) else None
    except ValueError as error:
        raise InputError(f"optimizer.{option}: {error}.") from None


def _check_size(search: Search, dimensions: int) -> None:
    """Refuse a population that would not fit in memory."""
    population = search.population_for(dimensions)
    if population * dimensions > MOST_GENES:
        raise InputError(
            f"optimizer.population = {population:,} with {dimensions:,} parameters is past the "
            f"limit of {MOST_GENES:,} genes in all."
        )


@contextmanager
def _pairing(part: Component, partner: str) -> Iterator[None]:
    with blaming(part.label):
        try:
            yield
        except EvoyardError:
            raise
        except ValueError as error:
            raise InputError(f"{part.label} cannot run with {partner}: {error}.") from error
