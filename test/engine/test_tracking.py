"""Set-points that move."""

import numpy as np
import pytest
from helpers import angle_deg, imu_events, rms, rotation, run, still, wxyz
from scipy.spatial.transform import Rotation

from quat_attitude import Filter, estimate
from quat_attitude.floats import turn
from quat_attitude.settings import Settings
from quat_attitude.simulation import RigidBody
from quat_attitude.wire import inputs
from quat_attitude.wire.config import start

LEVEL = still(1)
ASKEW, RATE = turn([0.2, -0.3, 0.4]), np.array([0.1, 0.5, -0.3])


def once(values, row=10):
    return np.where((np.arange(101) == row)[:, None], values, np.nan)


def aimed(setpoint, rate, **settings):
    arrays = LEVEL.stamp_ns, LEVEL.gyro, LEVEL.accel
    return estimate(*arrays, setpoint=setpoint, setpoint_rate=rate, max_rate=30, **settings)


def follow(pitch, rate, every, **settings):
    """Close the loop at 100 Hz. Give the errors in degrees and the commands, once settled."""
    body, live, errors, commands = RigidBody(lag_s=0.06), Filter(max_rate=3, **settings), [], []
    for i in range(600):
        wanted = turn([0, pitch(i / 100), 0])
        aim = {"setpoint": wanted, "setpoint_rate": rate and [0, rate(i / 100), 0]}
        errors.append(angle_deg(wanted, body.attitude))
        commands.append(live.update(*body.sense(), **({} if i % every else aim)).command)
        body.step(commands[-1])
    return errors[200:], np.array(commands[200:])


def test_the_target_moves_on_about_its_own_axes_until_the_setpoint_expires():
    track = aimed(once(ASKEW), once(RATE))
    seconds = np.minimum(np.arange(91) / 100, 0.5)
    target = rotation(ASKEW) * Rotation.from_rotvec(np.outer(seconds, RATE))
    assert angle_deg(track.error[10:], wxyz(target.inv())).max() < 0.01
    assert np.flatnonzero(np.nan_to_num(track.command[:, 0])).tolist() == list(range(10, 61))


def test_the_rate_is_fed_forward_in_the_bodys_axes():
    with_rate, without = (aimed(once(ASKEW), rate).command[10] for rate in (once(RATE), None))
    np.testing.assert_allclose(with_rate - without, rotation(ASKEW).apply(RATE), atol=1e-4)


@pytest.mark.parametrize("rate", [[1e3, 0, 0], [0, np.inf, 0], [0.1, np.nan, 0]])
def test_a_setpoint_with_an_absurd_rate_is_refused(rate):
    aim = inputs.SETPOINT, int(LEVEL.stamp_ns[0]), 0, (*ASKEW, inputs.IN_THE_WORLD, *rate)
    out = run([aim, *imu_events(LEVEL)])
    assert not out.has_setpoint.any()
    assert out.counts.bad_setpoints == 1


def test_a_rate_needs_a_setpoint():
    with pytest.raises(ValueError, match="needs a setpoint"):
        aimed(None, once(RATE))


def test_a_checkpoint_keeps_the_target_moving():
    events = list(imu_events(LEVEL))
    aim = inputs.SETPOINT, events[0][1], 0, (*ASKEW, inputs.IN_THE_WORLD, *RATE)
    resumed, results = start(Settings()), []
    resumed.resume(run([aim, *events[:20]]).pipeline.checkpoint())
    inputs.feed_all(resumed, events[20:], results.append)
    expected = run([aim, *events]).command[20:]
    np.testing.assert_allclose([np.divide(r.command, 2**24) for r in results], expected, atol=1e-3)


@pytest.mark.parametrize(("every", "bound"), [(2, 2), (10, 3.5)])
@pytest.mark.parametrize("settings", [{}, {"setpoint_slew_rate": 1}])
def test_a_swing_is_followed(every, bound, settings):
    size = np.radians(20)
    swing = lambda t: size * np.sin(np.pi * t), lambda t: size * np.pi * np.cos(np.pi * t)
    assert rms(follow(*swing, every, **settings)[0]) < bound


def test_a_ramp_is_followed_through_the_vertical():
    assert rms(follow(lambda t: 0.5 * t, lambda t: 0.5, 10)[0]) < 0.5


@pytest.mark.parametrize("every", [2, 10])
def test_a_slewed_stream_without_rates_gives_a_smooth_command(every):
    errors, commands = follow(lambda t: 0.5 * t, None, every, setpoint_slew_rate=2)
    np.testing.assert_allclose(commands[:, 1], 0.5, atol=0.05)
    assert max(errors) < np.degrees(0.5 * 2 * every / 100)
