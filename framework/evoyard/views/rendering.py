"""An environment's own pictures in a terminal."""

import numpy as np
from PIL import Image
from rich.text import Text

from evoyard.views.pictures import Rendering
from evoyard.views.screen import Screen

SHADES = "@#+:. "


def draw_rendering(screen: Screen, rendering: Rendering) -> None:
    """Draw an environment's own picture, two pixels to a cell, or its text in its colours."""
    if isinstance(rendering, str):
        for y, line in enumerate(Text.from_ansi(rendering).split()):
            screen.write(0, y, line.plain)
            for start, end, style in line.spans:
                screen.write(start, y, line.plain[start:end], str(style))
        return
    scale = min(screen.width / rendering.width, 2 * screen.height / rendering.height)
    width, height = int(scale * rendering.width), int(scale * rendering.height / 2)
    if not (width and height):
        return
    pixels = np.asarray(rendering.resize((width, 2 * height), Image.Resampling.BOX))
    left, top = (screen.width - width) // 2, (screen.height - height) // 2
    for y, x in np.ndindex(height, width):
        pair = pixels[2 * y : 2 * y + 2, x]
        if screen.ascii_only or not screen.has_colours:
            screen.write(left + x, top + y, SHADES[int(pair.mean() * len(SHADES) / 256)])
        else:  # Few colours keep the styles that have to be parsed few.
            upper, lower = ((pixel // 16 * 17).tobytes().hex() for pixel in pair)
            screen.write(left + x, top + y, "▀", f"#{upper} on #{lower}")
