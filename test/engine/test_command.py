"""A command moves a machine: it is zero unless attitude, sample and set-point are all healthy."""

import random
from dataclasses import replace

import numpy as np
import pytest
from helpers import (
    NO_ORIENTATION,
    angle_deg,
    carry_on,
    corrupted,
    imu_events,
    merged,
    rotation,
    rows,
    run,
    still,
    tilt_deg,
    yaw_deg,
)

from quat_attitude import Filter, estimate, findings
from quat_attitude.floats import GRAVITY, turn
from quat_attitude.journal import portable
from quat_attitude.settings import Settings
from quat_attitude.simulation import RigidBody
from quat_attitude.wire import inputs, outputs
from quat_attitude.wire.config import apply_change, start

MS = 10**6
REST = still(6).with_noise()
ASKEW = tuple(turn([0.3, 0, 0.5]).tolist())


def aim(arrival_ns, frame=inputs.IN_THE_WORLD):
    return inputs.SETPOINT, int(arrival_ns), 0, (*ASKEW, frame)


def test_a_backlog_is_integrated_and_commands_nothing():
    stream = []
    for i, event in enumerate(imu_events(REST)):
        if 200 <= i < 500:
            stream.append((inputs.LAG, 0, (500 - i) * 10 * MS, ()))
        stream.append(event)
    out = run(stream, setpoint_rpy=[0.3, 0, 0])
    assert np.array_equal(run(stream).wxyz, run(REST).wxyz)
    assert np.flatnonzero(out.command[:, 0] == 0).tolist() == list(range(200, 490))
    assert out.counts.backlog == 290


@pytest.mark.parametrize("settings", [{}, {"constant_dt": 0.01}])
def test_a_driver_that_hangs_on_a_message_gets_no_more_commands(settings):
    hung = rows(REST, np.minimum(np.arange(601), 200))
    out = run(imu_events(hung, arrival=REST.stamp_ns), setpoint_rpy=[0.3, 0, 0], **settings)
    assert 201 <= len(out.command) <= 211
    assert "hung" in out.said["repeated_message"].text


def test_a_setpoint_expires_although_the_arrival_clock_has_stopped():
    arrival = np.minimum(REST.stamp_ns, REST.stamp_ns[100])
    events = list(imu_events(REST, arrival=arrival))
    out = run([*events[:100], aim(arrival[100]), *events[100:]])
    assert np.flatnonzero(out.command[:, 0]).tolist() == list(range(100, 151))


@pytest.mark.parametrize("settings", [{}, {"constant_dt": 0.01}])
@pytest.mark.parametrize("arrival_ns", [0, 10**9], ids=["no clock", "a dead clock"])
def test_a_gap_ages_the_setpoint(arrival_ns, settings):
    stamps = REST.stamp_ns + (np.arange(601) >= 110) * 3600 * 10**9
    events = list(imu_events(replace(REST, stamp_ns=stamps), arrival=np.full(601, arrival_ns)))
    out = run([*events[:100], aim(arrival_ns), *events[100:]], **settings)
    assert np.flatnonzero(out.command.any(axis=1)).tolist() == list(range(100, 110))
    assert "expired_setpoint" in out.episodes


def test_in_arrays_too_a_gap_ages_the_setpoint():
    stamps = REST.stamp_ns + (np.arange(601) >= 110) * 3600 * 10**9
    setpoint = np.where((np.arange(601) == 100)[:, None], ASKEW, np.nan)
    track = estimate(stamps, REST.gyro, REST.accel, setpoint=setpoint)
    assert np.flatnonzero(np.nan_to_num(track.command[:, 0])).tolist() == list(range(100, 110))


@pytest.mark.parametrize("source", ["gyro", "auto"])
def test_without_gravity_the_command_ends_before_tilt_is_far_off(source):
    motion = still(90, 50).with_noise(gyro_bias=(np.radians(1), 0, 0))
    if source == "auto":  # the accelerometer dies at once
        motion = corrupted(motion, "accel", np.s_[3:], 0)
    out = run(motion, source=source, setpoint_rpy=[0.3, 0, 0])
    commanding = out.command.any(axis=1)
    assert commanding[0]
    assert np.array_equal(commanding, out.sigma_deg[:, 0] <= 20)
    assert tilt_deg(out.wxyz, motion.truth)[commanding].max() < 20
    assert "unsure_tilt" in out.episodes


def test_a_restart_drops_the_setpoint_but_a_new_mounting_does_not_restart():
    lap = list(imu_events(REST))
    out = run(lap + lap, setpoint_rpy=[0.3, 0, 0], restart_on_time_jump=True)
    assert out.has_setpoint[:601].all()
    assert not out.has_setpoint[601:].any()

    turning = replace(REST, gyro=REST.gyro + np.outer(np.arange(601) > 300, [0, 0, 0.5]))
    mountings = [
        (inputs.MOUNTING, int(REST.stamp_ns[row]) - 1, 0, tuple(turn([0, 0, yaw]).tolist()))
        for row, yaw in ((0, 0), (500, 2e-4))
    ]
    out = run(merged(mountings, imu_events(turning)), base_frame="base")
    assert angle_deg(out.wxyz, run(turning).wxyz).max() < 0.02
    assert out.counts.resets == 0


def test_after_a_gap_there_is_no_command_about_an_axis_that_may_have_turned():
    motion = rows(still(14).with_noise(), np.r_[:300, 600:1401])
    out = run(motion, setpoint_rpy=[0.3, 0, 1])
    assert np.all(out.command[:300, [0, 2]] > 0.1)
    assert not out.command[300:310].any()
    assert out.command[-1, 0] > 0.5
    assert np.abs(out.command[300:, 2]).max() < 0.02
    assert "max_yaw_stddev" in out.episodes["unsure_yaw"].finding.text
    assert run(motion, setpoint_rpy=[0.3, 0, 1], max_yaw_stddev=2).command[-1, 2] > 0.3


def test_a_setpoint_in_the_body_is_refused_and_one_in_another_frame_is_warned_of():
    events = list(imu_events(REST))
    refused = run([aim(REST.stamp_ns[0], inputs.IN_THE_BODY), *events])
    assert not refused.has_setpoint.any()
    assert "body_setpoints" in refused.said
    warned = run([aim(REST.stamp_ns[0], inputs.ELSEWHERE), *events])
    assert warned.command[0].any()
    assert "foreign_setpoints" in warned.said


class World:
    """Feeds a pipeline at random, and keeps its own account of what may be commanded."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.restarts = seed % 2 == 0
        self.max_yaw_deg = self.random.choice([21, 30, 45])
        settings = {
            "restart_on_time_jump": self.restarts,
            "source": "gyro" if seed % 5 == 4 else "auto",
            "max_yaw_stddev": np.radians(self.max_yaw_deg),
        }
        self.pipeline = start(Settings().updated(settings))
        self.now_ns, self.stamp_ns = 10**9, 10**12
        self.clock_dead = seed % 3 == 2  # then every arrival is at the same time
        self.aimed_ns = None
        self.values = ()
        self.repeats = 0  # of those values, under new stamps
        self.waited_ns = 0
        self.gravity = GRAVITY
        self.levelled = False  # it could be, at least
        self.commands = 0

    def feed(self, kind, stamp_ns=0, values=()):
        arrival_ns = 10**9 if self.clock_dead else self.now_ns
        inputs.feed(self.pipeline, (kind, arrival_ns, stamp_ns, values), self.check)

    def reasons_for_zero(self, result):
        """The list in docs/control.md, line by line."""
        return {
            "up is not found yet": not self.levelled,
            "unusable": not result.usable,
            "distrusted": not result.trusted or self.repeats > 20,
            "tilt's σ is over 20°": outputs.variances(result)[0] > np.radians(20) ** 2,
            "the sample waited": self.waited_ns > 100 * MS,
            "the set-point is dropped": self.aimed_ns is None,
            "the set-point is old": self.now_ns - (self.aimed_ns or 0) > 510 * MS,
        }

    def check(self, result):
        said = findings.control(self.pipeline.status()).text
        assert ("Steering" in said or "No turn" in said) == any(result.command)
        if any(result.command):
            self.commands += 1
            assert [why for why, holds in self.reasons_for_zero(result).items() if holds] == []
            if outputs.variances(result)[1] > np.radians(self.max_yaw_deg) ** 2:
                vertical = rotation(result.attitude).apply(result.command)[2]
                assert abs(vertical) < 1e-3 * 2**24

    def sample(self, fresh=True, step_ns=10 * MS):
        self.now_ns, self.stamp_ns = self.now_ns + 10 * MS, self.stamp_ns + step_ns
        if fresh:
            noise = [self.random.gauss(0, size) for size in (0.002,) * 3 + (0.03,) * 3]
            self.values = (*noise[:5], noise[5] + self.gravity, *NO_ORIENTATION)
        self.levelled |= self.values[5] > 5
        self.repeats = 0 if fresh else self.repeats + (step_ns > 0)
        self.feed(inputs.IMU, self.stamp_ns, self.values)

    def stream(self, count):
        for _ in range(count):
            self.sample()

    def steer(self, count):
        for _ in range(count // 10 + 1):
            self.aimed_ns = self.now_ns
            self.feed(inputs.SETPOINT, 0, ASKEW)
            self.stream(10)

    def freeze(self, count):
        step_ns = self.random.choice([10 * MS] if self.clock_dead else [0, 10 * MS])
        for _ in range(count):
            self.sample(False, step_ns)

    def lose_gravity(self, count):
        self.gravity = 0
        if count % 2:
            self.restart(count)
            self.gravity = GRAVITY
            self.stream(3)
            self.gravity = 0
        self.steer(10 * count)
        self.gravity = GRAVITY

    def pause(self, count):
        for i in range(count):
            self.waited_ns = (count - i) * 10 * MS
            self.feed(inputs.LAG, self.waited_ns)
            self.sample()
        self.waited_ns = 0

    def note_silence(self, count):
        self.now_ns += 100 * MS + count * 20 * MS
        self.stamp_ns += 100 * MS + count * 20 * MS
        self.feed(inputs.SILENCE)
        assert not any(self.pipeline.status().latest.command)
        self.stream(1)

    def jump(self, count):
        self.stream(2)
        jump_ns = self.random.choice([-1, 1]) * count * 10**9
        self.stamp_ns += jump_ns
        self.aimed_ns = None if self.restarts and jump_ns < 0 else self.aimed_ns
        self.stream(3)

    def restart(self, _):
        kind = self.random.choice([inputs.RESET, inputs.ZERO_YAW, inputs.NEW_IMU])
        self.aimed_ns, self.levelled = None, self.levelled and kind is inputs.ZERO_YAW
        self.feed(kind)
        self.stream(60)


@pytest.mark.parametrize("seed", range(15))
def test_the_rule_holds_in_any_order_of_events(seed):
    world = World(seed)
    world.steer(60)
    moves = [world.stream, world.freeze, world.pause, world.note_silence, world.jump, world.restart]
    for _ in range(60):
        move = world.random.choice([*moves, world.lose_gravity, *[world.steer] * 4])
        move(world.random.randint(1, 80))
    assert world.commands > 200


def test_a_wild_stamp_does_not_revive_a_setpoint():
    motion = still(25).with_noise()
    stamps = motion.stamp_ns + (np.arange(2501) == 100) * 20 * 10**9
    setpoint = np.where((np.arange(2501) <= 100)[:, None], ASKEW, np.nan)
    track = estimate(stamps, motion.gyro, motion.accel, setpoint=setpoint)
    assert track.command[:100].any(axis=1).all()
    assert not track.command[151:].any()


@pytest.mark.parametrize("timeout", [0, 100])
@pytest.mark.parametrize("last", [160, 120], ids=["seen to expire", "while the IMU is away"])
def test_a_new_timeout_does_not_revive_a_setpoint(timeout, last):
    events = list(imu_events(REST))
    pipeline = run([*events[:100], aim(REST.stamp_ns[100]), *events[100:last]]).pipeline
    apply_change(pipeline, Settings(), {"setpoint_timeout": timeout})
    assert not carry_on(pipeline, events[160:300]).command.any()
    assert carry_on(pipeline, [aim(REST.stamp_ns[300]), *events[300:]]).command[-1].any()


def test_an_expired_setpoint_stays_so_in_a_checkpoint():
    events = list(imu_events(REST))
    before = run([aim(REST.stamp_ns[0]), *events[:100]]).pipeline.checkpoint()
    pipeline = start(Settings().updated({"setpoint_timeout": 0}))
    pipeline.resume(portable.from_names(portable.to_names(before)))
    assert not carry_on(pipeline, events[100:]).command.any()


def test_a_held_setpoint_keeps_its_attitude_and_not_its_rate():
    body, imu, yaws = RigidBody(), Filter(setpoint_timeout=0), []
    for row in range(1200):
        moving = {"setpoint": turn([0, 0, 0.003 * (row - 300)]), "setpoint_rate": [0, 0, 0.3]}
        sent = moving if 300 <= row <= 600 and row % 10 == 0 else {}
        body.step(np.nan_to_num(imu.update(*body.sense(), **sent).command))
        yaws.append(np.radians(yaw_deg(body.attitude)))
    assert yaws[599] == pytest.approx(0.9, abs=0.01)
    assert yaws[900:] == pytest.approx([0.9] * 300, abs=0.01)


@pytest.mark.parametrize("settings", [{}, {"required_inputs": ["receiver"]}])
def test_no_turn_is_commanded_while_the_published_yaw_is_unsure(settings):
    """Neither an uncalibrated compass that has not turned, nor a missing receiver, gives north."""
    aimed = {"setpoint_rpy": [0.3, 0, 1], "max_yaw_stddev": np.radians(5)}
    out = run(imu_events(REST, mag=not settings), **aimed, **settings)
    unsure = out.sigma_deg[:, 1] > 5
    assert unsure[100:].all()
    assert np.abs(out.command[unsure, 2]).max() < 0.02
    assert out.command[-1, 0] > 0.5
