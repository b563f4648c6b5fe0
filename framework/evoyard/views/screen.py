"""A grid of styled characters that rich can show. It costs far less to render than a layout."""

from collections.abc import Iterator
from functools import cache
from itertools import groupby
from operator import itemgetter

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.live import Live
from rich.segment import Segment
from rich.style import Style

Cell = tuple[str, str]
BRAILLE = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))
ASCII_FRAME, FRAME = "++++-|", "╭╮╰╯─│"


class Screen:
    """A rectangle of cells. Text is never read as markup, and is cut off at the edges."""

    def __init__(self, width: int, height: int, ascii_only: bool = False) -> None:
        self.width, self.height, self.ascii_only = max(0, width), max(0, height), ascii_only
        self._rows: list[list[Cell]] = [[(" ", "")] * self.width for _ in range(self.height)]
        self._left, self.has_colours = 0, True

    @classmethod
    def of(cls, console: Console, most_rows: int | None = None) -> "Screen":
        """Return a blank screen the size that a terminal has now."""
        width, height = console.size
        screen = cls(width, min(height, most_rows or height), console.options.ascii_only)
        screen.has_colours = bool(console.color_system) and not console.no_color
        return screen

    def part(self, left: int, top: int, width: int, height: int) -> "Screen":
        """Return a rectangle of this screen, to draw on with its own coordinates."""
        inner = Screen(0, 0, self.ascii_only)
        inner.has_colours = self.has_colours
        inner._rows, inner._left = self._rows[top : top + max(0, height)], self._left + left
        inner.width, inner.height = max(0, min(width, self.width - left)), len(inner._rows)
        return inner

    def pick(self, fancy: str, plain: str) -> str:
        """Choose the characters that the terminal can show."""
        return plain if self.ascii_only else fancy

    def write(self, x: int, y: int, text: str, style: str = "") -> int:
        """Write text, and return the column after it."""
        if 0 <= y < self.height and 0 <= x < self.width:
            shown = text[: self.width - x]
            if not (shown.isascii() and shown.isprintable()):
                shown = "".join(c if self._can_show(c) else "?" for c in shown)
            start = self._left + x
            self._rows[y][start : start + len(shown)] = [(character, style) for character in shown]
        return x + len(text)

    def box(self, title: str) -> "Screen":
        """Draw a frame round the edge, and return what is inside."""
        a, b, c, d, across, down = tuple(self.pick(FRAME, ASCII_FRAME))
        for y in range(1, self.height - 1):
            self.write(0, y, down, "dim")
            self.write(self.width - 1, y, down, "dim")
        self.write(0, 0, a + across * (self.width - 2) + b, "dim")
        self.write(0, self.height - 1, c + across * (self.width - 2) + d, "dim")
        self.part(2, 0, self.width - 4, 1).write(0, 0, f" {title} ", "bold")
        return self.part(2, 1, self.width - 4, self.height - 2)

    def bar(self, x: int, y: int, width: int, share: float, style: str) -> None:
        """Draw a progress bar."""
        filled = round(width * min(1.0, max(0.0, share)))
        self.write(x, y, self.pick("━", "#") * filled, style)
        self.write(x + filled, y, self.pick("─", ".") * (width - filled), "dim")

    def dots(self, points: dict[tuple[int, int], str], marks: dict[str, str]) -> None:
        """Draw styled dots, 2 across and 4 down in each cell. Later ones colour the cell.

        Without Unicode, a cell shows the mark that `marks` gives its style.
        """
        cells: dict[tuple[int, int], tuple[int, str]] = {}
        for (x, y), style in points.items():
            place = x >> 1, y >> 2
            cells[place] = cells.get(place, (0, ""))[0] | BRAILLE[y & 3][x & 1], style
        for (x, y), (bits, style) in cells.items():
            if 0 <= x < self.width and 0 <= y < self.height:
                self._rows[y][self._left + x] = self.pick(chr(0x2800 + bits), marks[style]), style

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        for row in self._rows:
            for style, cells in groupby(row, itemgetter(1)):
                yield Segment("".join([character for character, _ in cells]), _style(style))
            yield Segment.line()

    def _can_show(self, character: str) -> bool:
        return character.isprintable() and (
            character.isascii() or (not self.ascii_only and _is_narrow(character))
        )


@cache
def _is_narrow(character: str) -> bool:
    return cell_len(character) == 1


@cache
def _style(definition: str) -> Style | None:
    return Style.parse(definition) if definition else None


def is_live(console: Console) -> bool:
    """Say whether a console can redraw a screen in place."""
    return console.is_terminal and not (console.is_dumb_terminal or console.is_jupyter)


def full_screen(console: Console) -> Live:
    """Return a display on the terminal's alternate screen, which survives a resize."""
    return Live(
        console=console,
        screen=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )


def line_of_dots(start: tuple[float, float], end: tuple[float, float]) -> Iterator[tuple[int, int]]:
    """Yield the dots along a straight line."""
    across, down = end[0] - start[0], end[1] - start[1]
    count = min(2000, max(1, round(max(abs(across), abs(down)))))
    for step in range(count + 1):
        yield round(start[0] + across * step / count), round(start[1] + down * step / count)
