import math
import random
from fractions import Fraction

import pytest

from quat_attitude.core import scalar, trig
from quat_attitude.wire import edge

ONE, TURN = 2**30, 2**32


def nearest(value):
    return int(math.copysign(1, value)) * math.floor(abs(value) + Fraction(1, 2))


def words(count, bits, seed=1):
    generator = random.Random(seed)
    for _ in range(count):
        yield generator.choice((-1, 1)) * generator.getrandbits(generator.randint(1, bits))


def test_shift_and_division_round_to_nearest_with_ties_away_from_zero():
    for value in [*range(-9, 10), *words(2000, 62)]:
        for bits in (1, 2, 30):
            assert scalar.shift(value, bits) == nearest(Fraction(value, 2**bits))
        for divisor in (1, 2, 3, 10**9):
            assert scalar.div(value, divisor) == nearest(Fraction(value, divisor))


def test_a_wide_product_is_within_half_a_bit():
    for value, factor in zip(words(2000, 60), words(2000, 32, seed=2), strict=True):
        assert abs(scalar.mul_wide(value, factor) - Fraction(value * factor, ONE)) <= 0.5


def test_square_root_is_the_nearest_integer():
    edges = [n * n + d for n in (1, 2, ONE, 2**31) for d in (-1, 0, n, n + 1)]
    for value in [*range(50), *edges, 2**63 - 1, *map(abs, words(2000, 63))]:
        assert scalar.sqrt(value) == (math.isqrt(4 * value) + 1) // 2
        assert scalar.excess_bits(value) == value.bit_length() - 30


def test_sine_and_cosine_are_within_three_bits():
    for angle in [*words(5000, 33), *range(0, TURN, TURN // 64)]:
        sin, cos = trig.sin_cos(angle)
        assert abs(sin - ONE * math.sin(angle * math.tau / TURN)) < 3
        assert abs(cos - ONE * math.cos(angle * math.tau / TURN)) < 3


def test_quarter_turns_are_exact():
    found = [trig.sin_cos(quarter * ONE) for quarter in range(-1, 3)]
    assert found == [(-ONE, 0), (0, ONE), (ONE, 0), (0, -ONE)]


def test_arctangent_is_within_three_bits_at_any_scale():
    pairs = [(0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (0, 0)]
    for y, x in [*pairs, *zip(words(5000, 62), words(5000, 62, seed=3), strict=True)]:
        assert abs(trig.wrap(trig.atan2(y, x) - round(math.atan2(y, x) * TURN / math.tau))) <= 3


def test_many_turns_convert_to_an_angle():
    for radians in (0.001, -3.0, 221.5):
        expected = radians * TURN / math.tau
        assert trig.from_radians(round(radians * ONE)) == pytest.approx(expected, rel=2e-10, abs=1)


def test_floats_round_and_saturate_on_the_way_in():
    assert [edge.to_fixed(x, 1.0) for x in (-2.5, -0.49, 0.5, 2.5)] == [-3, 0, 1, 3]
    assert edge.to_vec((1e300, -math.inf, 1.0), edge.PER_RAD_S) == (2**31 - 1, 1 - 2**31, 2**24)


def test_conversion_constants_are_the_nearest_floats():
    assert TURN / math.tau == edge.PER_RADIAN
    assert TURN / 360 == edge.PER_DEGREE
    assert 2**24 * math.pi / 180 == edge.PER_DEG_S
