"""One round of an episode on a screen: the world, the sensors, the activity and the action."""

from collections.abc import Sequence

import numpy as np

from evoyard.arrays import Array
from evoyard.engine.stepper import Decision
from evoyard.policy.spec import PolicySpec
from evoyard.spaces import Discrete
from evoyard.views.episode import Episode
from evoyard.views.rendering import draw_rendering
from evoyard.views.screen import Screen
from evoyard.views.world import draw_world
from evoyard.wording import figure


def draw_round(
    episode: Episode, screen: Screen, index: int, agent: int = 0, footer: str = ""
) -> Screen:
    """Draw one round."""
    frame, side = episode.frames[index], min(38, screen.width // 2)
    screen.write(screen.write(1, 0, episode.task.name, "bold") + 3, 0, episode.caption(index))
    screen.write(1, screen.height - 1, footer, "dim")
    rows = screen.height - 1 - bool(footer)
    title = "World" if episode.task.can_draw or episode.renderings else "Observations and actions"
    world = screen.part(0, 1, screen.width - side, rows).box(title)
    if episode.renderings:
        draw_rendering(world, episode.rendering(index))
    else:
        draw_world(world, episode.drawing(index))
    panel = screen.part(screen.width - side, 1, side, rows).box(_title(episode.spec, agent))
    latest = (
        turn
        for earlier in episode.frames[index::-1]
        for turn in earlier.turns
        if turn.agent == agent
    )
    turn = next(latest)
    spec = episode.spec.members[episode.spec.place(agent)[0]]
    _draw_decision(spec, panel, turn, is_over=not any(turn is own for own in frame.turns))
    return screen


def _title(spec: PolicySpec, agent: int) -> str:
    if spec.agent_names:
        return str(spec.agent_names[agent])
    team = f", {spec.teams[spec.place(agent)[0]].name}" if spec.teams else ""
    return f"Agent {agent + 1} of {spec.agents:,}{team}" if spec.agents > 1 else "Agent"


def _draw_decision(spec: PolicySpec, panel: Screen, turn: Decision, is_over: bool) -> None:
    actions = spec.actions.flat()
    if isinstance(actions, Discrete):
        chosen = actions.names[turn.action[0]] if actions.names else str(turn.action[0])
    else:
        chosen = " ".join(figure(round(float(x), 3)) for x in turn.action)
    panel.write(
        panel.write(0, 0, "Last action " if is_over else "Action ", "bold"),
        0,
        chosen,
        "bold yellow",
    )
    panel.write(0, 1, f"reward {figure(turn.reward)}")
    box = spec.observations.inputs().box
    outputs = turn.outputs + [o.offset for o in spec.outputs]
    scaled = spec.scaling(turn.observation)
    room = max(1, (panel.height - 7) // 2)
    y = _bars(panel, 2, "Sensors", box.names, turn.observation[:room], scaled, "cyan")
    y = _bars(
        panel,
        y,
        "Outputs",
        [o.name for o in spec.outputs],
        outputs[:room],
        _unit(outputs),
        "yellow",
    )
    if len(turn.activity):
        panel.write(0, y, f"Activity: {spec.controller.shown} of {len(turn.activity)}", "bold")
        shades = panel.pick("·░▒▓█", ".:+*#")
        wide = 3 if 3 * len(turn.activity) <= panel.width * (panel.height - y - 1) else 1
        across = max(1, panel.width // wide)
        for n, level in enumerate(_unit(turn.activity)):
            shade = shades[round(abs(level) * 4)] * max(1, wide - 1)
            panel.write(
                n % across * wide, y + 1 + n // across, shade, "green" if level >= 0 else "red"
            )


def _unit(values: Array) -> Array:
    finite = np.nan_to_num(values)
    return finite / max(1e-12, np.abs(finite).max())


def _bars(
    panel: Screen, y: int, title: str, names: Sequence[str], values: Array, sizes: Array, style: str
) -> int:
    """Draw a signed bar for each value, and return the next free row."""
    panel.write(
        0,
        y,
        title + (f" (first {len(values)} of {len(sizes)})" if len(values) < len(sizes) else ""),
        "bold",
    )
    half = max(0, (panel.width - 18) // 2)
    for i, value in enumerate(values):
        size = round(half * float(np.clip(np.nan_to_num(sizes[i]), -1, 1)))
        panel.write(0, y + 1 + i, f"{names[i] if names else i!s:<8.8}{value:>8.2f}")
        panel.write(17 + half, y + 1 + i, panel.pick("│", "|"), "dim")
        panel.write(17 + half + min(size, 1), y + 1 + i, panel.pick("■", "=") * abs(size), style)
    return y + 1 + len(values)
