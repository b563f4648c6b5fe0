"""What cannot be compiled is refused, and what fails says so, at the author's line."""

import pickle
import re

import pytest

from evoyard import PluginError
from evoyard.jit import KernelError
from jit.harness import WAYS, Compiled
from jit.snippets import function_and_cases, rows

# Code, with ⏎ for a new line and ☞ on the line at fault, and then what the message has to say.
REFUSALS = """
    ☞print(x) → cannot print. To debug, set NUMBA_DISABLE_JIT=1
    ☞e = f"{x:.2f}" → cannot build a string
    ☞e = "at " + str(i) → cannot build a string
    ☞e = "%d" % i → `%` cannot be compiled for a string and an integer
    try:⏎ e = 1 / x⏎☞except ZeroDivisionError:⏎ e = 0 → no `try` or `with`. Test with `if`
    ☞with np.errstate(all="ignore"):⏎ e = 1 / x → no `try` or `with`
    global count⏎☞count = x → changes a global. Keep what changes in the state
    def bump():⏎ nonlocal x⏎☞ x += 1⏎bump() → no `nonlocal`. Return the new value
    ☞import os → Import at the top of the file
    ☞class Local: pass → Define it at the top of the file
    def each():⏎☞ yield from p⏎sum(each()) → no `yield from`. Write a `for` loop
    match (i, j):⏎☞ case (0, e): pass → a `case` can only be a value
    ☞e = {g for g in k} → no set comprehension
    ☞x + undefined → `undefined` is not defined
    ☞Point(x).sise → Point has no `sise`. Did you mean 'size'?
    ☞np.zeroes(3) → numpy has no `zeroes`. Did you mean 'zeros'
    ☞a.summ() → has no `summ` in compiled code. Did you mean 'sum'
    ☞Point(x)._replace(z=1) → has no `z`
    ☞Point(x, y, 3) → Point is called wrongly: too many positional arguments
    ☞Point(x).x = 1 → assigns to `x`. Return a new state
    ☞getattr(Point(x), "x") → Name the attribute
    ☞x(2) → a float cannot be called
    ☞e, g = p → unpacks 3 values into 2 names
    ☞for e in x: pass → loops over a float
    ☞x + None → `+` cannot be compiled for a float and None
    ☞x is y → `is` cannot tell a float from a float in compiled code. Use `==`
    ☞x & 1 → takes integers, not a float and an integer. Use `int(...)`
    ☞range(x) → `range` cannot be compiled for a float
    ☞i + 2**40 → does not fit a 32-bit integer. Write it as a float
    ☞2**40 // (i + 1) → does not fit a 32-bit integer
    ☞x * 1e300 → does not fit a 32-bit float. Write math.inf
    ☞x + 1e-60 → does not fit a 32-bit float. Write 1e-30
    ☞np.array([1, 2**40])[j % 2] → does not fit a 32-bit integer
    ☞x + 1j → a complex
    ☞x + np.random.normal() → global generator. Draw from the `rng` of `reset`
    ☞np.random.default_rng(i) → global generator
    def down(e):⏎☞ return down(e - 1) if e > 0 else 0⏎down(i) → calls itself without a fixed end. Write it as a loop
    e = []⏎if f:⏎☞ e.append(x) → a list can change only in the branch that made it
    ☞e = [g for g in p if g > 0] → filter in a generator
    ☞WEIGHTS[0] = x → a list can change only
    e = [x]⏎☞for g in e:⏎ e.append(g) → grows or shrinks in the loop over it
    e = ()⏎for g in range(i):⏎☞ e += (x,)⏎len(e) → grows in each pass of a loop
    e = None⏎for g in range(i):⏎☞ e = (x, e) → grows in each pass of a loop
    e = zip(p, q)⏎tuple(e)⏎☞tuple(e) → an iterator can be used only once
    e = iter(a)⏎for g in range(i):⏎☞ next(e) → an iterator can be used only once
    ☞for e in (g * x for g in p):⏎ x += e → the loop changes `x`, which its generator reads
    ☞(x, y)[0] = 1 → a tuple of 2 cannot be changed
    ☞PRICES[0] = x → a dict cannot be changed
    ☞e = {i: x} → keys of a dict must be constants
    ☞(x, y, 1)[:j] → only an array can be sliced
    ☞sorted(np.tile(a, 6)) → Use `np.sort` or `np.argsort`
    ☞collections.deque([x]) → Keep an array
    ☞if a > 0: pass → neither true nor false. Use `.any()` or `.all()`
    ☞a + p → the shapes (6,) and (3,) do not match
    ☞m @ m → the shapes (2, 3) and (2, 3) do not match
    ☞a[:2] = p → the shapes (3,) and (2,) do not match
    ☞np.array([p, a]) → do not match
    ☞a.reshape(4, 2) → cannot reshape array of size 6
    ☞a[x] → an index must be an integer, not a float. Use `int(...)`
    ☞a[p] → an index must be an integer
    ☞a[f] → does not take a truth value as 0 or 1
    ☞a[0, 1] → too many indices for an array
    ☞a[:x] → limits of a slice must be integers
    ☞a[::j] → step of a slice must be a constant
    ☞m.sum(axis=2) → the axis must be a constant from -2 to 1
    ☞k += 0.5 → cannot hold a result of float64. Make it an array of floats
    ☞mask - mask → numpy boolean subtract
    ☞np.zeros(i) → size of an array must be a constant
    ☞np.zeros(x) → must be integers
    ☞np.zeros((3000, 3000)) → 4,194,304 elements at most
    ☞np.array([x, None]) → an array holds numbers
    ☞np.zeros(3, complex) → holds numbers or truth values, not complex128
    ☞tuple(a[mask]) → has to be a constant here
    ☞TABLE[0, 0] = x → writes to a table, which all episodes share
    ☞TABLE[j] += 1 → writes to a table
    ☞np.broadcast_to(p, (2, 3))[0] = 1 → Write to a `.copy()`
    for e in range(i):⏎☞ a[0] = b[1]⏎ a = b = a + 1 → another variable may keep for the next pass
    ☞math.sin(a) → `math.sin` cannot be compiled for an array
    ☞np.fft.fft(a) → `np.fft.fft` cannot be compiled
    ☞np.unique(k) → `np.unique` cannot be compiled unless its arguments are constants
    ☞np.nonzero(x) → is given a value that it cannot take
    ☞np.r_[p, x] → Use `np.hstack`
    ☞np.sum(a, where=mask) → `where=`. Write it without that option
    ☞np.pad(a, 1, "reflect") → `mode` can be
    ☞np.linalg.norm(m, 2) → `ord` compiles for vectors alone
    ☞np.einsum("...i", m) → a letter for each axis
    ☞np.concatenate((m, m.T)) → the arrays differ along another axis
"""
# Each of these fails for i == 5 alone.
FAILURES = """
    ☞a[i + 1] → IndexError: an index is outside an array of 6
    ☞a[-2 - i] = 0 → IndexError
    ☞a[[0, i + 1]] → IndexError
    ☞m[i // 5 + 1, 0] → IndexError
    ☞(1, 2, 3, 4, 5)[i] → IndexError
    ☞TABLE[0, i - 1] → IndexError
    for e in range(i + 2):⏎☞ y += a[e] → IndexError
    def get(e):⏎☞ return a[e]⏎get(i + 1) → IndexError
    ☞7 // (i - 5) → ZeroDivisionError
    ☞7 % (i - 5) → ZeroDivisionError
    ☞x / (i - 5) → ZeroDivisionError
    ☞k // (i - 5) → ZeroDivisionError
    ☞e = i * 500_000_000 → OverflowError: an integer does not fit 32 bits
    ☞e = 1 << 26 + i → OverflowError
    ☞e = i**14 → OverflowError
    ☞np.full(6, i * 80_000_000).sum() → OverflowError
    ☞int(i * 5e8) → OverflowError: it makes an integer of NaN, or of a float past 2**31
    ☞math.floor(np.sqrt(4.5 - i)) → OverflowError
    ☞narrow[0] = 251 + i → OverflowError: a number does not fit an array of uint8
    ☞1 >> 4 - i → ValueError: a shift is negative
    ☞a[i + 1 :].max() → ValueError: an empty array has no extreme
    ☞min(e for e in range(i, 5)) → ValueError: `min` is given nothing
    ☞p[:2] + a[: 2 + i // 5] → ValueError: the shapes of the arrays do not match
    ☞e, g = a[i : i + 2] → ValueError: there are not 2 values to unpack
    ☞Move(i // 5 * 3) → ValueError: a number is not a valid Move
    ☞(0, 1, 2, 3, 4).index(i) → ValueError
    ☞PRICES[i // 5 * 4] → KeyError
    ☞next(e for e in range(i, 5)) → It raised StopIteration
    if i < 5:⏎ e = 1⏎☞x + e → UnboundLocalError: `e` has not been given a value
    e = x if i < 5 else None⏎☞e + 1 → TypeError
    ☞assert i < 5, "too far" → It raised AssertionError
    if i == 5:⏎☞ raise ValueError(f"{x:.1f}") → It raised ValueError
"""


def parsed(row):
    code, wording = row.split(" → ")
    lines = code.split("⏎")
    (fault,) = [number for number, line in enumerate(lines, 2) if line.startswith("☞")]
    body = "\n".join([*lines, "return x"]).replace("☞", "")
    return *function_and_cases(body), fault, wording


def assert_points_at(error, line, wording):
    message, quoted = str(error).splitlines()
    assert re.search(rf"<program \d+>:{line}: ", message)
    assert wording in message
    assert quoted.strip()


@pytest.mark.parametrize("row", rows(REFUSALS), ids=lambda row: row.split(" → ")[0])
def test_a_refusal_gives_the_line_and_what_to_write_instead(row):
    function, cases, line, wording = parsed(row)
    with pytest.raises(PluginError, match=r"^Cannot compile: ") as raised:
        Compiled(function, cases[0], 0.0)
    assert_points_at(raised.value, line, wording)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)  # As from a worker.


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("row", rows(FAILURES), ids=lambda row: row.split(" → ")[0])
def test_one_lane_that_fails_stops_the_kernel_at_its_line(row, way):
    function, cases, line, wording = parsed(row)
    place = function.__code__.co_varnames.index("i")
    sound = [case for case in cases if case[place] != 5]
    compiled = Compiled(function, cases[0], 0.0, way)
    with pytest.raises(KernelError) as raised:
        compiled(cases)
    assert_points_at(raised.value, line, wording)
    # The lanes past these still hold what failed.
    assert compiled(sound[:1]) == [sound[0][0]]
    assert compiled(sound) == [case[0] for case in sound]
