"""Gimbal lock, in exact Q16.16 numbers. Angles are 16-bit: 16384 is 90°."""

import numpy as np
import pytest

from quat_attitude import Quaternion

RIGHT = 16384


def zyx(yaw, pitch, roll):
    return Quaternion.from_euler16("ZYX", [yaw, pitch, roll])


def test_a_right_angle_about_y_sends_x_straight_down():
    q = Quaternion.from_axis_angle([0, 1, 0], 90, degrees=True)
    assert q.as_q16() == (46341, 0, 46341, 0)
    x, y, z = Quaternion.from_q16(q.as_q16()).apply_q16([65536, 0, 0])
    assert (x, y) == (0, 0)
    assert -65538 <= z <= -65536


@pytest.mark.parametrize(("yaw", "roll"), [(0, 0), (5000, -21000)])
def test_the_determinant_vanishes_at_the_lock_and_only_there(yaw, roll):
    pitches = (0, RIGHT - 1, RIGHT, RIGHT + 1)
    level, below, locked, above = (zyx(yaw, p, roll).gimbal_lock(degrees=True) for p in pitches)
    assert (level.determinant_q16, locked.determinant_q16) == (-65536, 0)
    assert below.determinant_q16 == above.determinant_q16 == -6
    assert (level.axes_angle, locked.axes_angle) == pytest.approx((90, 180), abs=1e-6)


def test_at_the_lock_yaw_and_roll_are_one_degree_of_freedom():
    start = zyx(0, RIGHT, 0)
    assert (start.inv() * zyx(RIGHT, RIGHT, RIGHT)).as_q16() == (65536, 0, 0, 0)
    assert (start.inv() * zyx(RIGHT, RIGHT, -RIGHT)).as_q16()[0] == 0
    assert start.angle_to(zyx(RIGHT, RIGHT, -RIGHT), degrees=True) == pytest.approx(180, abs=1e-6)


def test_nlerp_passes_the_lock_the_short_way():
    # The end has the far sign, so without the shortest-path flip this goes round the other way.
    start, end = zyx(0, RIGHT - 4000, 0), -zyx(0, RIGHT + 4000, 0)
    assert start.dot(end) < 0
    path = [start.nlerp(end, t) for t in np.linspace(0, 1, 65)]
    assert np.all(np.diff([start.angle_to(q) for q in path]) > 0)
    assert (path[0].as_q16(), path[-1].as_q16()) == (start.as_q16(), (-end).as_q16())
    assert path[32].gimbal_lock().determinant_q16 == 0
    assert path[32].as_q16() == (46341, 0, 46341, 0)
