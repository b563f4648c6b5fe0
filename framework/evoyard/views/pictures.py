"""A task's drawing as an image, and an episode as a GIF."""

import io
import math
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw

from evoyard.contracts.drawing import Agent, Block, Drawing, Line, Point
from evoyard.files import write_atomically

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {
    "agent": "#E69F00",
    "other": "#0072B2",
    "good": "#009E73",
    "bad": "#D55E00",
    "scenery": "#555555",
    "faint": "#ECECEC",
}
SIDE, FINE, CAPTION = 420, 2, 24  # Painting finer and shrinking smooths the edges.


def paint(drawing: Drawing, caption: str = "") -> Image.Image:
    """Return an image of a drawing, with a line of text below it."""
    (x0, x1), (y0, y1) = drawing.x, drawing.y
    scale = FINE * SIDE / max(abs(x1 - x0), abs(y1 - y0))
    width, height = round(abs(x1 - x0) * scale), round(abs(y1 - y0) * scale)
    image = Image.new("RGB", (width, height + FINE * CAPTION * bool(caption)), "white")
    pen = ImageDraw.Draw(image)

    def place(point: Point) -> Point:
        x, y = (point[0] - x0) / (x1 - x0) * width, (y1 - point[1]) / (y1 - y0) * height
        return min(1e5, max(-1e5, x)), min(1e5, max(-1e5, y))

    for shape in drawing.shapes:
        colour = COLOURS[shape.role]
        if isinstance(shape, Line):
            pen.line([place(point) for point in shape.points], colour, 3 * FINE, "curve")
            continue
        x, y = place(shape.centre)
        if isinstance(shape, Block):
            across, down = shape.width * scale / 2, shape.height * scale / 2
            pen.rectangle((x - across, y - down, x + across, y + down), colour)
        elif isinstance(shape, Agent) and shape.heading:
            ahead = place((shape.centre[0] + shape.heading[0], shape.centre[1] + shape.heading[1]))
            angle, reach = math.atan2(ahead[1] - y, ahead[0] - x), shape.radius * scale
            pen.polygon(
                [
                    (x + reach * math.cos(angle + turn), y + reach * math.sin(angle + turn))
                    for turn in (0, 2.4, -2.4)
                ],
                colour,
            )
        elif shape.role == "bad":  # A cross, so that it differs from the good in more than colour.
            reach = 0.7 * shape.radius * scale
            for sign in (1, -1):
                pen.line(
                    (x - reach, y - sign * reach, x + reach, y + sign * reach),
                    colour,
                    max(1, round(reach / 2)),
                )
        else:
            pen.circle((x, y), shape.radius * scale, colour)
    if caption:
        pen.rectangle((0, height, *image.size), "white")
        pen.text((8 * FINE, height + 4 * FINE), caption, "#333333", font_size=14 * FINE)
    return image.reduce(FINE)


def write_gif(path: Path, images: Sequence[Image.Image], milliseconds: int) -> None:
    """Store an animation that rests on its last image, and loops."""
    content = io.BytesIO()
    times = [milliseconds] * (len(images) - 1) + [1500]
    images[0].save(content, "GIF", save_all=True, append_images=images[1:], duration=times, loop=0)
    write_atomically(path, content.getvalue())
