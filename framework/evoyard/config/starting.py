"""`start_from`: what a saved policy brings to a new config, and whether it fits that."""

import os
from pathlib import Path
from typing import Any

from evoyard.config.defaults import migrate
from evoyard.config.draft import Draft, Origin
from evoyard.config.pairing import choose_head
from evoyard.config.schema import Phase, Start, head_table
from evoyard.config.stored_policy import read_policy
from evoyard.contracts.controller import Controller, Head
from evoyard.contracts.objective import Objective
from evoyard.contracts.optimizer import Learner, Optimizer
from evoyard.contracts.storage import Kept, Weights
from evoyard.contracts.task import BaseTask, EpisodicTask
from evoyard.files import CONFIG, POLICY
from evoyard.local_code.copies import announce_copies
from evoyard.npz import read_npz
from evoyard.policy import Policy
from evoyard.policy.saving import policy_bytes
from evoyard.policy.spec import PolicySpec
from evoyard.registry import Registry

KEY = "start_from"
EARLIER = Origin("the policy of start_from")


def inherited(draft: Draft, is_stored: bool) -> tuple[Draft, Start | None]:
    """Lay a draft over what its start brings: a controller, and its run's task and optimizer.

    Whichever of these the draft names stays as it is. A stored draft is complete already.
    """
    if (given := draft.data.get(KEY)) is None:
        return draft, None
    source, earlier = _locate(given, draft)
    base = Draft()
    kinds = [k for k in ("task", "optimizer") if not is_stored and draft.name_of(k) is None]
    plugins = list(draft.data.get("plugins", ()))
    if not is_stored and _lacks_any(Registry(plugins), source, earlier, kinds):
        base.data["plugins"] = theirs = earlier.data.get("plugins", [])
        plugins = [*theirs, *plugins]
    registry = Registry(plugins)
    start = _read(source, registry)
    if is_stored:
        return draft, start
    if kinds and earlier.data:
        migrate(earlier, registry)
        if "optimizer" in kinds and "learner" in earlier.data and "learner" not in draft.data:
            kinds.append("learner")
        base.data |= {kind: earlier.data[kind] for kind in kinds}
        base.origins |= {key: origin for key, origin in earlier.origins.items() if key[0] in kinds}
    _say_if_code_runs(base, earlier)
    if spec := start.policy.spec:
        base.merge({"controller": spec.controller.options() | {"scaling_follows": False}}, EARLIER)
    return draft.over(base), start


def _locate(given: Any, draft: Draft) -> tuple[Path | Policy, Draft]:
    """Return a policy or its file, and the config of its run, which may be empty."""
    if isinstance(given, str | os.PathLike):
        path = (draft.origin(KEY).folder / Path(given).expanduser()).absolute()
        if not (file := path / POLICY if path.is_dir() else path).is_file():
            raise draft.refusal(
                (KEY,), f"there is no {file}. Name a run's folder, or a saved policy."
            )
        config = file.with_name(CONFIG)
        return file, Draft.read(config if file.name == POLICY and config.is_file() else None)
    if not isinstance(policy := getattr(given, "policy", given), Policy):
        problem = (
            f"expected a run's folder, a policy's file, a policy or a result, not {given!r:.60}."
        )
        raise draft.refusal((KEY,), problem)
    own = getattr(given, "config", None)
    return policy, Draft.read(own and own.table())


def _lacks_any(registry: Registry, source: Path | Policy, earlier: Draft, kinds: list[str]) -> bool:
    """Say whether something that will be inherited comes from the earlier run's own plugins."""
    names: dict[str, Any]
    if isinstance(source, Path):
        facts = read_npz(source, "policy")[0]
        names = {kind: facts[kind]["name"] for kind in ("controller", "head") if kind in facts}
    else:
        spec = source.spec
        names = {"controller": spec.controller.name, "head": spec.head.name} if spec else {}
    names |= {kind: earlier.name_of(kind) for kind in kinds}
    return any(name and name not in registry.offers(kind) for kind, name in names.items())


def _say_if_code_runs(base: Draft, earlier: Draft) -> None:
    folder = earlier.origin("task", "name").folder
    is_used = "plugins" in base.data or "task" in base.data
    if is_used and folder != Path():
        announce_copies(folder, "earlier run")


def _read(source: Path | Policy, registry: Registry) -> Start:
    if isinstance(source, Policy):
        return Start(source, policy_bytes(source.spec, source.values))
    return Start(read_policy(source, registry, " Name it in `plugins`."), source.read_bytes())


def head_to_go_on(
    spec: PolicySpec, task: BaseTask, optimizer: Optimizer, draft: Draft, registry: Registry
) -> Head | None:
    """Return the policy's head, or one that a learner can explore with on the same outputs."""
    if not isinstance(task, EpisodicTask):
        return None
    own = head_table(spec.head, optimizer)
    usual = choose_head(task, optimizer, draft, registry)
    for table in [own, None, *({"name": name} for name in registry.offers("head"))]:
        trial = draft.copy()
        try:
            if table:
                trial.data["controller"]["head"] = table
            head = choose_head(task, optimizer, trial, registry)
            assert head
            fitted = head.given(actions=task.actions.flat())
            if isinstance(optimizer, Learner):
                optimizer.check(fitted)
            if [o.name for o in fitted.outputs()] == [o.name for o in spec.outputs] or (
                table is own and len(fitted.outputs()) == len(spec.outputs)
            ):
                draft.data["controller"]["head"] = trial.data["controller"].get("head")
                draft.origins = {k: v for k, v in draft.origins.items() if "head" not in k[1:2]}
                return head
        except ValueError:
            continue
    return usual  # `check_start` says why that does not fit.


def check_start(start: Start, final: Phase, controller: Controller | None, draft: Draft) -> None:
    """Refuse a policy whose shapes are not those that a config trains."""
    if problem := _misfit(start.policy, final, controller):
        raise draft.refusal((KEY,), problem)


def _misfit(policy: Policy, final: Phase, controller: Controller | None) -> str | None:
    task, old = final.task, policy.spec
    if isinstance(task, Objective) and not old:
        try:
            task.coordinates.first_point(policy.parameters)
        except ValueError as error:
            size = len(policy.parameters)
            return f"it is a point of {size} numbers, which does not fit the function: {error}."
        return None
    if not (old and isinstance(task, EpisodicTask) and controller and final.head):
        has, needs = ("a policy", "a point") if old else ("a function's point", "a policy")
        return f"it is {has}, and task '{task.name}' needs {needs}."
    if problem := old.misfit(task):
        return problem
    advice = "Leave the controller out of the config to keep the policy's."
    if old.controller.name != controller.name:
        return f"its controller is '{old.controller.name}', not '{controller.name}'. {advice}"
    is_same = old.controller.options() | {"scaling_follows": False} == controller.options()
    if old.teams:  # Each has a controller of its own, which goes on as it is.
        old = old.members[0]
        if not is_same:
            return f"its teams' controller has other options. {advice}"
        controller = old.controller
    spaces = task.observations, task.actions, task.agent_count
    new = PolicySpec(controller, final.head, *spaces, old.scaling)
    if len(old.outputs) != len(new.outputs):
        return (
            f"its controller has {len(old.outputs)} outputs, for the head '{old.head.name}', and "
            f"the head '{new.head.name}' needs {len(new.outputs)}. Name another optimizer."
        )
    if (before := _shapes(old)) != (now := _shapes(new)):
        cause = "They follow from the task's observations." if is_same else advice
        return f"its arrays are {before}, and this config's are {now}. {cause}"
    return None


def _shapes(spec: PolicySpec) -> Any:
    saved = [(n, s.shape) for n, s, _ in spec.stores.placed if isinstance(s, Weights | Kept)]
    return ", ".join(f"{name} {' x '.join(map(str, shape))}" for name, shape in saved)
