"""Branch-free forms of `math`'s functions. A call into libm would leave the SIMD lanes idle.

The polynomials are minimax fits. docs/plugins.md gives the error bounds, and tests hold them.
"""

import math

import numpy as np

from evoyard.jit.compiler.functions import substitute
from evoyard.kit import numbers
from evoyard.kit.numbers import bits_float, clip, float_bits, multiply_add, where, wrapping_add

LOG2_E = 1 / math.log(2)
LN_2 = math.log(2)
ROUNDER = 1.5 * 2**23  # Adding it rounds a float32 to an integer, left in the lowest bits.
EXPONENT_BIAS = 127
PI_HIGH = 3.140625  # Few enough bits that multiples of it are exact.
PI_LOW = math.pi - PI_HIGH
ROOT_HALF_BITS = float_bits(math.sqrt(0.5))


def _power_of_two(x: float, factor: float, precise: bool) -> tuple[float, float]:
    """Return 2 ** (x * factor) as a number near 1 and an exact power, to be multiplied."""
    rounded = multiply_add(x, factor, ROUNDER + EXPONENT_BIAS)
    f = multiply_add(x, factor, (ROUNDER + EXPONENT_BIAS) - rounded)
    if precise:
        slope = 0.240222421 + f * (0.0555073374 + f * (0.00967151264 + f * 0.00132647291))
        slope = 0.693146978 + f * slope
    else:
        slope = 0.693124193 + f * (0.240240986 + f * (0.0559064247 + f * 0.00958285306))
    return 1.0 + f * slope, bits_float(float_bits(rounded) << 23)


def _exp(x: float) -> float:
    near_one, power = _power_of_two(clip(x, -88.0, 89.0), LOG2_E, True)  # The ends give 0 and inf.
    return near_one * power


def _sigmoid(x: float) -> float:
    near_one, power = _power_of_two(clip(x, -28.0, 28.0), -LOG2_E, False)
    return 1.0 / (1.0 + near_one * power)


def _tanh(x: float) -> float:
    near_one, power = _power_of_two(clip(x, -14.0, 14.0), 2 * LOG2_E, False)
    return 1.0 - 2.0 / (1.0 + near_one * power)


def _log(x: float) -> float:
    exponent = wrapping_add(float_bits(x), -ROOT_HALF_BITS) >> 23
    mantissa = bits_float(wrapping_add(float_bits(x), -exponent << 23))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    z = s * s
    result = exponent * LN_2 + s * (2.0 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7))))
    return where((x > 0) & (x < math.inf), result, where(x == 0, -math.inf, math.sqrt(x)))


def _sine_after(x: float, half_turns: float, parity: int) -> float:
    r = x - half_turns * PI_HIGH - half_turns * PI_LOW
    z = r * r
    curve = -0.166666571 + z * (0.00833301729 + z * (-0.000198066152 + z * 2.60005484e-06))
    return bits_float(float_bits(r + r * z * curve) ^ (parity << 31))


def _sin(x: float) -> float:
    rounded = x * (1 / math.pi) + ROUNDER
    return _sine_after(x, rounded - ROUNDER, float_bits(rounded))


def _cos(x: float) -> float:
    rounded = (x * (1 / math.pi) + 0.5) + ROUNDER
    return _sine_after(x, (rounded - ROUNDER) - 0.5, float_bits(rounded))


def _tan(x: float) -> float:
    return _sin(x) / _cos(x)


def _atan2(y: float, x: float) -> float:
    r = min(abs(x), abs(y)) / max(abs(x), abs(y), 1e-37)
    z = r * r
    curve = -0.133988069 + z * (0.0821678994 + z * (-0.0355200034 + z * 0.00737404608))
    angle = r + r * z * (-0.333253949 + z * (0.198618575 + z * curve))
    angle = where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    return math.copysign(where(x < 0, math.pi - angle, angle), y)


def _atan(x: float) -> float:
    return _atan2(x, 1.0)


substitute(_exp, math.exp, np.exp)
substitute(_log, math.log, np.log)
substitute(_sin, math.sin, np.sin)
substitute(_cos, math.cos, np.cos)
substitute(_tan, math.tan, np.tan)
substitute(_tanh, math.tanh, np.tanh)
substitute(_atan, math.atan, np.arctan)
substitute(_atan2, math.atan2, np.arctan2)
substitute(_sigmoid, numbers.sigmoid)
