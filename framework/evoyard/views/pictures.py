"""A task's drawing as an image, and an episode as a GIF."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from rich.text import Text

from evoyard.contracts.drawing import Agent, Block, Drawing, Label, Line, Point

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
LETTER_WIDTH, LETTER_HEIGHT, NARROWEST = 11, 20, 240
Rendering = Image.Image | str
"""What an environment shows of itself."""


def paint(drawing: Drawing) -> Image.Image:
    """Return an image of a drawing."""
    (x0, x1), (y0, y1) = drawing.x, drawing.y
    scale = FINE * SIDE / max(abs(x1 - x0), abs(y1 - y0))
    width, height = round(abs(x1 - x0) * scale), round(abs(y1 - y0) * scale)
    image = Image.new("RGB", (width, height), "white")
    pen = ImageDraw.Draw(image)

    def place(point: Point) -> Point:
        x, y = (point[0] - x0) / (x1 - x0) * width, (y1 - point[1]) / (y1 - y0) * height
        return min(1e5, max(-1e5, x)), min(1e5, max(-1e5, y))

    for shape in drawing.shapes:
        colour = COLOURS[shape.role]
        if isinstance(shape, Line):
            pen.line([place(point) for point in shape.points], colour, 3 * FINE, "curve")
            continue
        if isinstance(shape, Label):
            pen.text(place(shape.start), shape.text, colour, anchor="lm", font_size=12 * FINE)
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
    return image.reduce(FINE)


def kept_rendering(rendered: Any) -> Rendering:
    """Return what `render` gave as text, or as an image of a size that suits a replay."""
    if isinstance(rendered, str):
        return rendered
    image = Image.fromarray(np.asarray(rendered, np.uint8)).convert("RGB")
    if (zoom := SIDE // max(image.size)) > 1:
        return image.resize((zoom * image.width, zoom * image.height), Image.Resampling.NEAREST)
    image.thumbnail((SIDE, SIDE))
    return image


def paint_rendering(rendering: Rendering) -> Image.Image:
    """Return an environment's picture, or its text on a grid of letters."""
    if not isinstance(rendering, str):
        return rendering
    lines = Text.from_ansi(rendering).split()
    size = LETTER_WIDTH * (2 + max(map(len, lines), default=0)), LETTER_HEIGHT * (1 + len(lines))
    pen = ImageDraw.Draw(image := Image.new("RGB", size, "white"))
    for row, line in enumerate(lines):
        for column, letter in enumerate(line.plain):
            x, y = LETTER_WIDTH * (column + 1), LETTER_HEIGHT * (row + 0.5)
            if any(start <= column < end for start, end, _ in line.spans):
                pen.rectangle((x, y, x + LETTER_WIDTH, y + LETTER_HEIGHT), COLOURS["agent"])
            pen.text(
                (x + LETTER_WIDTH / 2, y + LETTER_HEIGHT / 2),
                letter,
                "black",
                anchor="mm",
                font_size=16,
            )
    return image


def captioned(images: Sequence[Image.Image], captions: Sequence[str]) -> list[Image.Image]:
    """Return images of one size, each with a line of text below it."""
    width, height = max(NARROWEST, *(i.width for i in images)), max(i.height for i in images)
    pages = [Image.new("RGB", (width, height + CAPTION), "white") for _ in images]
    for page, image, caption in zip(pages, images, captions, strict=True):
        page.paste(image, ((width - image.width) // 2, 0))
        ImageDraw.Draw(page).text((8, height + 4), caption, "#333333", font_size=14)
    return pages


def as_gif(images: Sequence[Image.Image], milliseconds: int) -> bytes:
    """Return an animation that rests on its last image, and loops."""
    content = io.BytesIO()
    times = [milliseconds] * (len(images) - 1) + [1500]
    first, *rest = (image.quantize(method=Image.Quantize.FASTOCTREE) for image in images)
    first.save(content, "GIF", save_all=True, append_images=rest, duration=times, loop=0)
    return content.getvalue()
