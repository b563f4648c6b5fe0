"""What a search that keeps a set needs of its task."""

from evoyard.axes import Front
from evoyard.contracts.objective import Objective
from evoyard.contracts.optimizer import Optimizer
from evoyard.contracts.sets import SetSearch
from evoyard.contracts.task import USUAL_METRICS, BaseTask
from evoyard.errors import InputError, suggest


def heard_by(optimizer: Optimizer, task: BaseTask) -> BaseTask:
    """Return a task as an optimizer is to meet it. Refuse one that lacks what it wants to hear."""
    if not isinstance(optimizer, SetSearch):
        return task
    axes, known = optimizer.axes, ("score", *USUAL_METRICS, *task.metrics)
    if isinstance(task, Objective):  # Its names show only when it is called.
        check_axes(optimizer)
        factor = float(axes.signs[0]) if isinstance(axes, Front) else 0.0
        return task.given(stand_in=(axes.names[0], factor))
    check_axes(optimizer, f" Those of task '{task.name}' are {', '.join(known)}.")
    if task.competes:
        raise InputError(f"{task.label} has teams that compete. Name a search with one score.")
    if unknown := [name for name in axes.names if name not in known]:
        raise InputError(f"{task.label} has no metric '{unknown[0]}'. {suggest(unknown[0], known)}")
    return task


def check_axes(search: SetSearch, advice: str = "") -> None:
    """Refuse a search that has been told of no metrics."""
    if not search.axes.names:
        key = next(iter(vars(search.axes)))
        example = '["food", "-poison"]' if key == "objectives" else "{ x = [0, 1], y = [0, 1] }"
        raise InputError(
            f"{search.label} needs metrics, such as optimizer.{key} = {example}.{advice}"
        )
