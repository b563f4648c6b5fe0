"""Reads a column of dates or times, in each way in which it may be meant.

A reading has a number for each cell that grows with time, and NaN where it finds no time.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial

import numpy as np
from dateutil import parser

from evoyard import Array
from evoyard_tasks.forecast.table import is_number, parse

DAY = 86_400
LEAP_YEAR, CENTURY = 366 * DAY, 36_525 * DAY
SAMPLE = 40  # Cells on which a way of reading is tried first.
UNSAID = datetime(2000, 1, 1)  # Gives the parts that a date lacks. It is in a leap year.
CLOCK = re.compile(r"(?:^|[\sT,_]+)(\d+:\d\d.*)$")
CLOCK_FIRST = re.compile(r"^(\d+:[\d:]+(?: ?[ap]m)?),? (.*\d)$", re.IGNORECASE)
QUARTER = re.compile(
    r"(?P<year>\d{4})?[-/ ]?[qtk](?P<quarter>[1-4])(?:[-/' ]*(?P<late>\d\d|\d{4}))?"
)
MONTH_FORMATS = ("%b-%y", "%B-%y", "%y-%b", "%m-%y", "%y-%m", "%Ym%m", "%Y-m%m")
DIGIT_FORMATS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
LANGUAGES = "de de_AT fr es it pt nl sv da nb fi pl cs hu ro tr ru uk el id"
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WORD = re.compile(r"[^\W\d_]{3,}")
Reader = Callable[[str], float]


def calendar_readings(cells: Sequence[str], pattern: str | None = None) -> list[Array]:
    """Return the readings as dates, in seconds, that make sense of most cells.

    With a `pattern` for strptime, there is that reading alone.
    """
    if pattern:
        return [_read(cells, lambda cell: _seconds(datetime.strptime(cell, pattern)))]
    if _mostly(cells, is_number):
        months = (partial(_in_format, pattern) for pattern in ("%m-%Y", "%Y-%m"))
        days = (partial(_eight_digits, pattern) for pattern in ("%d%m%Y", "%m%d%Y"))
        return _best(cells, [_digits, *months, *days])
    if not _mostly(cells, lambda cell: bool(re.search(r"\d", cell))):
        return []
    if np.isfinite(iso := _read(cells, _iso)).all():
        return [iso]
    ways: list[Reader] = [
        *(partial(_in_order, order) for order in ("day", "month", "year")),
        *(partial(_in_format, pattern) for pattern in MONTH_FORMATS),
        _quarter,
    ]
    readings = _best(_in_english(cells), [partial(_with_clock, cache(way)) for way in ways])
    if _mostly(cells, lambda cell: bool(re.search(r"\d{4}", CLOCK.sub("", cell)))):
        return readings
    return readings + [_carried_over(reading) for reading in readings]


def unwrapped(reading: Array, cycle: float) -> Array:
    """Let times that come round again, as hours without a date do, go on growing."""
    result, known = reading.copy(), np.isfinite(reading)
    result[known] = np.unwrap(reading[known], period=cycle)
    return result


def clock_reading(cells: Sequence[str]) -> Array | None:
    """Return the seconds since midnight, if the cells are times of day."""
    is_clock = _mostly(cells, lambda cell: bool(CLOCK.match(cell)))
    return _read(cells, _clock) if is_clock else None


def number_reading(cells: Sequence[str]) -> Array:
    """Return plain numbers. A label that most cells share, as in "week 3", is passed over."""
    labels = [re.sub(r"\d+", "", cell, count=1) for cell in _sample(cells)]
    label = max(labels, key=labels.count)
    if re.fullmatch(r"\D*[^\W\d]\D*", label):
        cells = [
            re.sub(r"\D", "", c) if re.sub(r"\d+", "", c, count=1) == label else "" for c in cells
        ]
    readings = [np.array([parse(cell, mark) for cell in cells], float) for mark in ".,"]
    return min(readings, key=_unread)


def month_reading(cells: Sequence[str]) -> Array:
    """Return months from 1 to 12, whether they are numbers or names."""
    by_name = _read(_in_english(cells), lambda cell: parser.parserinfo().month(cell) or math.nan)
    return min(number_reading(cells), by_name, key=_unread)


def are_month_names(cells: Sequence[str]) -> bool:
    """Say whether the cells name months, and nothing more."""
    if not _mostly(cells, lambda cell: bool(WORD.fullmatch(cell.rstrip(".")))):
        return False
    return 2 * _unread(month_reading(cells)) < len(cells)


def _carried_over(reading: Array) -> Array:
    """Lead dates that lack their year, or its century, into the next one."""
    lack_years = 0 <= np.nanmin(since := reading - _seconds(UNSAID)) <= np.nanmax(since) < LEAP_YEAR
    return unwrapped(reading, LEAP_YEAR if lack_years else CENTURY)


def _sample(cells: Sequence[str]) -> Sequence[str]:
    return cells[:: len(cells) // SAMPLE + 1]


def _mostly(cells: Sequence[str], test: Callable[[str], bool]) -> bool:
    return 2 * sum(map(test, sample := _sample(cells))) > len(sample)


def _unread(reading: Array) -> int:
    return int(np.isnan(reading).sum())


def _read(cells: Sequence[str], reader: Reader) -> Array:
    known = dict.fromkeys(cells, math.nan)
    for cell in known:
        with suppress(ValueError, OverflowError):
            known[cell] = reader(cell)
    return np.array([known[cell] for cell in cells])


def _best(cells: Sequence[str], readers: Sequence[Reader]) -> list[Array]:
    sample = _sample(cells)
    readings = [_read(cells, r) for r in readers if 2 * _unread(_read(sample, r)) < len(sample)]
    fewest = min(map(_unread, readings), default=0)
    return [reading for reading in readings if _unread(reading) == fewest]


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _iso(cell: str) -> float:
    return _seconds(datetime.fromisoformat(cell))


def _with_clock(date_reader: Reader, cell: str) -> float:
    cell = cell.lstrip("'")  # Spreadsheets mark text so.
    cell = CLOCK_FIRST.sub(r"\2 \1", cell)
    date, clock, *_ = (*CLOCK.split(cell, maxsplit=1), "")
    if not re.search(r"\d", date):
        raise ValueError("no date")
    with suppress(ValueError):
        return _iso(date) + (_clock(clock) if clock else 0)
    return date_reader(date.casefold()) + (_clock(clock) if clock else 0)


@cache
def _clock(text: str) -> float:
    if re.fullmatch(r"\d+(:[0-5]\d){1,2}", text):  # It may be 24:00, or a duration beyond that.
        return sum(int(part) * 60 ** (2 - place) for place, part in enumerate(text.split(":")))
    moment = parser.parse(text, default=UNSAID, tzinfos=lambda _, offset: offset)
    return _seconds(moment) - _seconds(UNSAID)


def _in_order(first: str, date: str) -> float:
    """Read a date whose day, month or year comes first."""
    moment = parser.parse(
        date, default=UNSAID, ignoretz=True, dayfirst=first == "day", yearfirst=first == "year"
    )
    # dateutil takes the order as a hint, and swaps the parts of any date that does not fit it.
    numbers = re.findall(r"\d+", date)
    if len(numbers) == 3 and int(numbers[0]) % 100 != getattr(moment, first) % 100:
        raise ValueError("another order")
    if len(numbers) < 2 and not WORD.search(date):
        raise ValueError("a label")
    return _seconds(moment)


def _in_format(pattern: str, date: str) -> float:
    return _plausible(datetime.strptime(re.sub(r"[-/.,' ]+", "-", date), pattern))


def _digits(cell: str) -> float:
    return _plausible(datetime.strptime(cell, DIGIT_FORMATS.get(len(cell), "")))


def _eight_digits(pattern: str, cell: str) -> float:
    return _plausible(datetime.strptime(cell.zfill(8), pattern))  # Spreadsheets drop a first 0.


def _plausible(moment: datetime) -> float:
    return _seconds(moment) if 1700 <= moment.year <= 2200 else math.nan


def _quarter(date: str) -> float:
    found = QUARTER.fullmatch(re.sub(r"^([1-4])q", r"q\1", date))
    if not found or not (year := found["year"] or found["late"]):
        raise ValueError("no quarter")
    first = datetime.strptime(year, "%Y" if len(year) == 4 else "%y")
    return _seconds(first.replace(month=3 * int(found["quarter"]) - 2))


def _in_english(cells: Sequence[str]) -> Sequence[str]:
    """Translate the names of months and weekdays, from the language that knows most of them."""
    cells = [re.sub("[年月년월] ?", "-", re.sub("[日일]|[月월]$", "", cell)) for cell in cells]
    words = {_plain(word) for cell in set(cells) for word in WORD.findall(cell)}
    english = parser.parserinfo()
    if not 0 < len(words) < 50 or all(
        english.month(w) or english.weekday(w) is not None or w in ("utc", "gmt") for w in words
    ):
        return cells
    names = max(_vocabularies(), key=lambda names: len(words & names.keys()))
    if len(words & names.keys()) <= sum(bool(english.month(word)) for word in words):
        return cells

    def translate(word: re.Match[str]) -> str:
        return names.get(_plain(word[1]), word[0])

    return [re.sub(rf"({WORD.pattern})\.?", translate, cell.replace(" de ", " ")) for cell in cells]


def _plain(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold().rstrip("."))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _vocabularies() -> Iterator[dict[str, str]]:
    from babel import Locale

    for locale in map(Locale.parse, LANGUAGES.split()):
        names = {"mrz": "mar"} if locale.language == "de" else {}  # As Excel shortens März.
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                names = {_plain(day): "" for day in locale.days[context][width].values()} | names
                for number, month in locale.months[context][width].items():
                    names |= dict.fromkeys([_plain(month), _plain(month)[:3]], MONTHS[number - 1])
        yield names
