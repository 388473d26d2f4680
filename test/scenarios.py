"""The inputs behind the committed digests: short runs that reach every branch of the engine."""

import math

from bodies import (
    GRAVITY,
    NAN,
    NO_ORIENTATION,
    SECOND,
    ZERO,
    Body,
    Vehicle,
    product,
    rotated,
    shaking,
    times,
    turn,
    wave,
    waving,
)

from quat_attitude.wire import inputs

SCENARIOS = {}


def scenario(**settings):
    def register(play):
        SCENARIOS[play.__name__] = settings, play
        return play

    return register


def generate(name):
    """Give a scenario's settings, and its events and setting changes."""
    settings, play = SCENARIOS[name]
    body = Body(name)
    play(body)
    return settings, body.entries


@scenario(publish_tf=True, publish_debug_topics=True, remove_gravity_vector=True)
def hand_held_with_a_compass(body):
    body.hz, body.iron = 50, (-12e-6, 9e-6, 5e-6)
    body.move(2)
    body.hz = 20
    body.move(8, waving, shaking)
    body.send(inputs.ZERO_YAW)
    body.iron = (40e-6, -30e-6, 5e-6)
    body.move(2, waving)
    body.send(inputs.MAG, NAN)
    body.change(mag_bias_x=1e-5, use_mag=False)
    body.move(1)
    body.send(inputs.RESET)
    body.change(use_mag=True)
    body.stamp = lambda stamp_ns: stamp_ns + len(body.entries) % 2 * 12 * SECOND
    body.move(1)


@scenario(mounting_rpy=[math.pi, 0, 0], world_frame="ned", yaw_offset=1, declination=0.1)
def a_reference_that_is_late_and_jumps(body):
    body.to_body = (0.0, 1.0, 0.0, 0.0)
    body.refer()
    body.hz, body.iron = 20, ZERO
    body.move(2)
    body.move(1, each=lambda: body.refer(variances=(1e-4, 1e-4, 1e-4), late_s=-0.02))
    body.move(2, waving, each=lambda: body.refer(late_s=0.2))
    body.refer((0.9, 0.0, 0.0), (1e-4, 1e-4, 1e6))
    body.move(3, each=lambda: body.refer((0.0, 0.0, 1.0)))
    body.refer(late_s=0.8)
    body.refer(variances=NAN)
    body.wait(2)
    body.move(0.1)
    body.refer(late_s=0.4)
    body.move(1)


@scenario(ki=2, kd=0.3, setpoint_slew_rate=0.7, max_yaw_rate=0.3, setpoint_rpy=[0.1, 0, 0.2])
def control(body):
    body.hz = 20
    body.move(2)
    body.move(2, waving, each=lambda: body.aim((0.0, 0.6, 0.0, 0.8)))
    body.move(1)
    body.aim(NO_ORIENTATION)
    body.change(setpoint_rpy=None, setpoint_slew_rate=None, ki=0, yaw_weight=0, max_yaw_rate=None)
    body.move(2, (0.0, 3.0, 0.0), each=lambda: body.aim((1.0, 0.0, 0.0, 0.0)))
    body.send(inputs.SILENCE)
    body.change(setpoint_rpy=[0, 0, 3], ki=1, max_rate=30, input_timeout=1, euler_sequence="zxz")
    body.move(1, waving)
    body.change(setpoint_rpy=None)
    body.move(0.5)
    body.send(inputs.ZERO_YAW)


@scenario(setpoint_slew_rate=0.7, max_yaw_stddev=0.1)
def a_moving_target(body):
    body.hz = 20
    for i in range(10):
        body.aim(turn((0.0, 0.02 * i, 0.0)), (0.0, 0.1, 0.0) if i < 5 else ZERO)
        body.move(0.2)
    body.aim((1.0, 0.0, 0.0, 0.0), (1e3, 0.0, 0.0))
    body.wait(3)
    body.move(2, each=lambda: body.aim((1.0, 0.0, 0.0, 0.0), (0.1, 0.0, 0.0)))
    body.change(setpoint_timeout=0)
    body.aim((1.0, 0.0, 0.0, 0.0), (0.1, 0.0, 0.0))
    body.move(0.7)


@scenario()
def setpoints_without_arrival_times(body):
    for seconds in (0.5, 2):
        body.aim((1.0, 0.0, 0.0, 0.0), (0.1, 0.0, 0.0))
        body.move(1)
        body.wait(seconds)
    body.entries[:] = [(kind, 0, *rest) for kind, _, *rest in body.entries]


@scenario(constant_dt=0.1)
def setpoints_without_any_times(body):
    setpoints_without_arrival_times(body)


@scenario(source="gyro", initial_rpy=[0.1, 0.2, 0.3], gyro_unit="deg/s", accel_unit="g")
def the_gyro_alone(body):
    body.report = lambda gyro, accel: times(gyro, 57.3) + times(accel, 0.102) + NO_ORIENTATION
    body.move(2, waving, each=body.refer)
    body.hz = 4
    body.move(2, (20.0, -9.0, 14.0))


@scenario(gyro_bias_stddev=0.002)
def a_stated_calibration(body):
    body.move(3, (0.0, 0.0, 0.06))


@scenario()
def a_car(body):
    body.hz = 5
    body.move(3)
    body.move(8, push=(0.8, 0.0, 0.0))
    body.move(6, (0.0, 0.0, 0.1), (0.0, 2.4, 0.0))
    body.move(6, push=(-4.0, 0.0, 0.0))
    body.move(3)


@scenario()
def wheels_that_slip_and_stop(body):
    car = Vehicle(body)
    car.wheels = lambda speed: 1.03 * speed
    car.report()
    car.drive(2.4)
    body.iron = ZERO
    body.refer()
    body.send(inputs.ZERO_YAW)
    car.weave(3)
    car.drive(1, 2.0)
    for car.wheels in (lambda speed: speed + 4, lambda speed: speed):
        car.drive(1)
    car.drive(3)
    body.send(inputs.ODOMETRY, (1.0, 0, 0, 0, 0, 1e6, 1e6))
    body.send(inputs.ODOMETRY, NAN + (0.0,) * 4)
    body.move(3)
    body.wait(1)
    car.drive(1)


@scenario()
def wheels_that_run_backwards_for_a_while(body):
    car = Vehicle(body, 3.0)
    car.wheels = lambda speed: -speed
    car.weave(3)
    car.wheels = lambda speed: speed
    car.weave(6)
    car.drive(14)


@scenario(declination=0.1, world_frame="ned")
def a_receiver(body):
    car, body.iron = Vehicle(body), ZERO
    car.receiver = lambda enu: enu
    car.report()
    car.receiver = lambda enu: NAN
    car.drive(0.4)
    car.receiver = lambda enu: enu
    car.drive(2)
    car.weave(4)
    body.send(inputs.ZERO_YAW)
    car.receiver = lambda enu: (-enu[0], -enu[1], 0.0)
    car.weave(5)
    for _ in range(2):
        body.wait(2)
        car.drive(0.6)


@scenario(mag_bias_stddev=[1e-6] * 3)
def two_norths(body):
    car, body.iron = Vehicle(body), ZERO
    car.drive(1.4)
    for turned, weaves in ((0.9, 4), (0.0, 9)):  # its own frame is turned by 1.5 of these
        car.receiver = lambda enu, turned=turned: rotated(turn((0.0, 0.0, -turned)), enu)
        car.weave(weaves)


def _a_reference_that_steps(body, turned=0.0, weaves=12):
    car = Vehicle(body)
    car.receiver, report = lambda enu: enu, car.report

    def with_a_reference():
        report()
        body.refer((0.0, 0.0, turned))

    car.report = with_a_reference
    car.drive(2)
    car.weave(8)
    turned += 0.7
    car.weave(weaves)


@scenario()
def a_map_that_steps_beside_a_receiver(body):
    _a_reference_that_steps(body, 1.0, 30)


@scenario(reference_frame="north")
def two_antennas_that_step_beside_a_receiver(body):
    _a_reference_that_steps(body)
    body.move(1, each=lambda: body.refer((1.0, 0.0, 0.0)))


@scenario()
def a_star_tracker(body):
    body.hz, body.q = 5, turn((2.0, 1.0, 0.0))
    body.report = lambda gyro, accel: gyro + ZERO + NO_ORIENTATION
    body.move(2, each=lambda: body.refer(variances=(1e-6, 1e-6, 1e6)))
    body.move(2, each=lambda: body.refer(variances=(1e-6, 1e-6, 1e-6)))


@scenario()
def a_reference_that_turns_the_wrong_way(body):
    def mirrored():
        w, x, y, z = body.q
        body.send(inputs.REFERENCE, (w, x, y, -z, *ZERO))

    body.hz = 5
    body.move(2, each=mirrored)
    body.move(8, lambda t: (0.0, 0.0, 0.4 * wave(0.2 * t)), each=mirrored)


@scenario()
def a_receiver_that_is_mirrored(body):
    car = Vehicle(body)
    car.receiver, car.variances = lambda enu: (enu[1], enu[0], -enu[2]), (0.01, 0.01, 0.1)
    car.drive(2)
    car.drive(1.4, 2.5)
    car.drive(5, 0.0, 0.8)


@scenario()
def a_vehicle_at_the_limits(body):
    car = Vehicle(body, 200.0)
    car.wheels, car.receiver = (lambda reading: reading,) * 2
    car.drive(3)
    car.drive(2, 24.0, 0.05)
    car.drive(2, -60.0, 1.0)
    car.drive(2, 0.0, 5.0)


@scenario()
def turns_that_the_gyro_missed(body):
    body.hz = 5
    body.move(3)
    body.q = turn((0.25, 0.0, 0.0))
    body.move(10)
    body.aim((1.0, 0.0, 0.0, 0.0))
    for _ in range(4):
        body.q = product(body.q, turn((0.0, 2.5, 0.0)))
        body.move(7)


@scenario()
def a_crash_that_clips(body):
    body.hz = 50
    body.move(1.5)
    body.report = lambda gyro, accel: (min(gyro[0], 4.3), *gyro[1:], *accel, *NO_ORIENTATION)
    body.move(0.2, (9.0, 0.0, 0.0))
    body.move(0.1, (0.0, -41.0, 0.0))
    body.hz = 10
    body.move(3)
    body.q = product(body.q, turn((0.2, 0.0, 0.0)))
    body.wait(0.6)
    body.move(2)
    for missed in (0.0, 0.2):
        body.move(0.3, (0.0, 0.0, 5.0))
        body.q = product(body.q, turn((missed, 0.0, 0.0)))
        body.move(1.5)
    body.report = lambda gyro, accel: gyro + NAN + NO_ORIENTATION
    body.move(0.5)


@scenario()
def acceleration_in_g(body):
    body.report = lambda gyro, accel: gyro + times(accel, 1 / GRAVITY) + NO_ORIENTATION
    body.aim((1.0, 0.0, 0.0, 0.0))
    body.move(3, waving)
    body.move(4, push=body.sensed((0.0, 0.0, -GRAVITY)))


@scenario()
def acceleration_in_counts_that_clips(body):
    def report(gyro, accel):
        return (*gyro, *(min(1670 * part, 32767.0) for part in accel), *NO_ORIENTATION)

    body.hz, body.report = 20, report
    body.move(2)
    body.move(0.5, push=(0.0, 0.0, 15.0))
    body.move(0.5)


@scenario()
def gravity_that_comes_and_goes(body):
    body.move(0.1, push=(0.6, -0.8, -GRAVITY))
    body.move(3, push=(0.0, 0.0, -GRAVITY))
    body.move(3)
    report, body.report = body.report, lambda gyro, accel: gyro + ZERO + NO_ORIENTATION
    body.move(3)
    body.report = report
    body.move(1)


@scenario()
def the_drivers_orientation(body):
    body.report = lambda gyro, accel: NAN + accel + body.q
    body.move(1.5, waving)
    body.report = lambda gyro, accel: gyro + accel + body.q
    body.move(2, waving, each=body.refer)
    body.report = lambda gyro, accel: NAN + NAN + product(turn((0.0, 0.0, 1.0)), body.q)
    body.move(2, waving)
    body.report = lambda gyro, accel: ZERO + accel + body.q
    body.move(4, waving)
    body.report = lambda gyro, accel: ZERO + accel + NO_ORIENTATION
    body.move(1, waving)
    body.send(inputs.RESET)
    body.move(0.5)
    body.q = product(body.q, turn((0.6, 0.0, 0.0)))
    body.move(6, lambda t: times(waving(t), 0.5))
    body.report = lambda gyro, accel: ZERO + accel + body.q
    body.move(0.3)
    body.report = lambda gyro, accel: ZERO + accel + NO_ORIENTATION
    body.move(0.3)
    body.report = lambda gyro, accel: gyro + accel + NO_ORIENTATION
    body.move(0.5)


@scenario(source="input")
def only_the_drivers_orientation(body):
    body.move(0.2)
    body.report = lambda gyro, accel: gyro + accel + body.q
    body.move(1, waving)


@scenario()
def rates_in_degrees(body):
    body.report = lambda gyro, accel: times(gyro, 57.3) + accel + NO_ORIENTATION
    for rate in (waving, (0.0, 0.0, 1.5), (0.1, 0.0, 0.0)):
        body.q = (1.0, 0.0, 0.0, 0.0)
        body.move(0.3, (0.6, 0.0, 0.0))
        body.move(0.3, (0.0, 0.0, 0.0), (0.0, 1.5, 0.0))
        body.move(3, rate)
        body.send(inputs.RESET)


@scenario()
def stamps_that_stand_still(body):
    body.hz, body.stamp = 20, lambda stamp_ns: 0
    body.move(1, waving)
    body.entries.append(body.entries[-1])
    body.stamp = lambda stamp_ns: stamp_ns // SECOND * SECOND
    body.move(3, waving)
    body.stamp = lambda stamp_ns: stamp_ns
    body.move(1, waving)


def _odd_stamps(body):
    body.hz, body.iron = 50, ZERO
    for offsets_ms, lasting in (
        ([-20], False),
        ([-45], False),
        ([10**6], False),
        ([-(10**6)], False),
        ([10**6 - 20 * i for i in range(5)], False),
        ([300], True),
        ([10**9], True),
        ([-5000], True),
    ):
        body.move(0.2, waving)
        for offset_ns in (ms * 10**6 for ms in offsets_ms):
            body.stamp_ns += offset_ns
            body.move(0.02)
            body.stamp_ns -= 0 if lasting else offset_ns
    for offset_ns in (SECOND // 4, 9 * SECOND):
        body.move(0.2)
        body.stamp_ns += offset_ns
        body.move(0.02)
        body.send(inputs.SILENCE)


@scenario()
def odd_stamps(body):
    _odd_stamps(body)


@scenario(use_sim_time=True)
def odd_stamps_in_simulated_time(body):
    _odd_stamps(body)


@scenario(constant_dt=0.02)
def odd_stamps_with_a_constant_step(body):
    _odd_stamps(body)


@scenario(base_frame="base_link")
def a_mounting_from_tf(body):
    body.move(0.2)
    body.send(inputs.MOUNTING, NO_ORIENTATION)
    body.send(inputs.MOUNTING, (0.5, 0.5, -0.5, 0.5))
    body.move(1.5, waving)
    body.send(inputs.MOUNTING, (0.0, 1.0, 0.0, 0.0))
    body.move(1, waving)


@scenario()
def a_slow_start_without_gravity(body):
    body.hz = 200
    body.move(1.5, push=(0.0, 0.0, -GRAVITY))


@scenario(source="gyro", gyro_noise=0.05)
def a_long_time_without_gravity(body):
    body.hz = 2.5
    body.move(12)


@scenario()
def a_flood_of_readings(body):
    body.iron = ZERO
    body.move(0.5)
    body.entries += body.entries[-1:] * 66_000
    body.move(0.5)


@scenario(setpoint_rpy=[0, 0, 1])
def a_reversed_axis_that_is_mended(body):
    body.hz, report = 10, body.report
    body.move(3)
    body.report = lambda gyro, accel: (gyro[0], -gyro[1], gyro[2], *accel, *NO_ORIENTATION)
    body.move(6, lambda t: times(waving(t), 0.4))
    body.report = report
    body.move(26, lambda t: times(waving(t), 0.6))


@scenario()
def a_gyro_that_is_wrong_in_no_known_way(body):
    body.hz, bias = 5, body.bias
    body.move(3)
    body.bias = (0.3, 0.0, 0.0)
    body.move(8, push=lambda t: (0.0, 0.0, 0.5 * wave(0.7 * t)))
    body.bias = bias
    body.move(40, lambda t: (0.0, 0.0, 0.6 * wave(0.1 * t)))


@scenario(setpoint_rpy=[0, 0, 1])
def readings_that_stick(body):
    body.hz, body.noise, report = 50, 3.0, body.report
    body.move(1.5)
    for held in (6, 1):
        last = body.entries[-1][3]
        body.report = lambda gyro, accel, n=held, last=last: last[:n] + report(gyro, accel)[n:]
        body.move(0.7)
        body.report = report
        body.move(0.5)
    for _ in range(8):
        body.wait(0.02)
        body.entries.append((inputs.IMU, body.arrival_ns, *body.entries[-1][2:]))
    body.noise = 0.001
    body.report = lambda gyro, accel: ZERO + report(gyro, accel)[3:]
    body.move(1)


@scenario()
def samples_in_parts_and_spikes(body):
    body.hz, report = 50, body.report
    body.move(0.5)
    for rate, push in (((9.0, 0, 0), ZERO), (ZERO, (99.0, 0, 0)), ((3.0, 0, 0), (20.0, 0, 0))):
        body.move(0.02, rate, push)
        body.move(0.4)
    body.move(0.1, (3.0, 0, 0))
    body.move(0.02, push=(2e4, 0, 0))
    halves = lambda g, a: g + ZERO, lambda g, a: ZERO + a
    body.report = lambda gyro, accel: halves[len(body.entries) % 2](gyro, accel) + NO_ORIENTATION
    body.move(0.6)
    body.report = report
    body.move(0.2)
    halves = halves[0], lambda g, a: (math.nan,) * 3 + a
    body.report = lambda gyro, accel: halves[len(body.entries) % 2](gyro, accel) + NO_ORIENTATION
    body.move(0.2)
    body.report = report
    body.move(0.2)


@scenario(setpoint_rpy=[0, 0, 1], base_frame="base_link")
def a_backlog_and_another_imu(body):
    body.send(inputs.MOUNTING, (1.0, 0.0, 0.0, 0.0))
    body.move(1)
    for frame in (inputs.IN_THE_BODY, inputs.ELSEWHERE):
        body.aim((1.0, 0.0, 0.0, 0.0, frame))
    body.entries.append((inputs.LAG, 0, SECOND, ()))
    body.move(0.3)
    body.send(inputs.OTHER_IMU)
    body.send(inputs.NEW_IMU)
    body.move(0.3)


@scenario(required_inputs=["receiver"])
def fixes_across_the_date_line(body):
    car, place = Vehicle(body), [-16.8, 179.99995]
    car.wheels, status, report = lambda speed: speed, 0.0, car.report

    stated = [0.0, 0.0, 0.0]

    def with_a_fix():
        report()
        east, north, _ = rotated(body.q, (car.speed / body.hz, 0.0, 0.0))
        place[:] = place[0] + north / 110_670, (place[1] + east / 106_600 + 180) % 360 - 180
        body.send(inputs.FIX, (*place, 20.0, status, *stated), 0.1)

    car.report = with_a_fix
    car.drive(3)
    car.drive(2, 1.0)
    car.drive(8, 0.0, 0.1)
    place[0] += 1
    stated[:] = 1.0, 1.0, 4.0
    car.drive(2)
    car.receiver = lambda enu: rotated(turn((0.0, 0.0, -1.5)), enu)
    car.drive(1.2)
    car.receiver, status = lambda enu: NAN, -1.0
    car.drive(1, -2.0)
    car.drive(4)


@scenario()
def restarts(body):
    mount = turn((0.0, 0.0, 2.0))
    body.hz, body.iron = 5, (5e-6, 0.0, 0.0)
    body.field = lambda m: rotated(turn((0.0, 0.0, -2.0)), m) + mount
    body.move(2)
    body.move(10, (0.0, 0.0, 0.7))
    body.noise = 0.1
    for absence_s, tilt, rate in ((2, 0, 0), (2, 0.2, 0), (500, 0, 0), (2, 0, 0.02)):
        body.move(5)
        body.restart(absence_s)
        body.q = product(body.q, turn((tilt, 0.0, 0.0)))
        body.move(1.4, (0.0, 0.0, rate))
    body.move(4)
    body.iron = None
    body.restart(1)
    body.move(2)
    body.change(use_mag=False)
    body.restart(1)
    body.move(0.4)


@scenario()
def stamps_in_microseconds(body):
    body.hz, body.stamp = 50, lambda stamp_ns: stamp_ns // 1000
    body.move(1, waving)


@scenario(
    gyro_bias=[0.004, -0.003, 0.005],
    gyro_matrix=[0, 1.02, 0, 0.98, 0, 0, 0, 0.01, -1],
    accel_bias=[0.1, 0, 0],
    accel_scale=[1, 1.01, 1],
    mag_unit="gauss",
    mag_bias_x=0.3,
    mag_matrix=[1, 0.02, 0, 0, -1, 0, 0, 0, -1],
    mag_bias_stddev=[0.01, 0.01, 0.2],
    mag_delay=0.01,
)
def a_calibration(body):
    body.iron, body.field = ZERO, lambda m: (m[0] * 1e4 + 0.3, m[1] * -1e4, m[2] * -1e4)
    body.report = lambda g, a: (g[1], g[0], -g[2], *a, *NO_ORIENTATION)
    body.move(2)
    body.move(7, waving)
    body.report = lambda gyro, accel: ZERO + ZERO + NO_ORIENTATION
    body.move(0.2)


@scenario()
def a_magnetometer_with_other_axes(body):
    body.hz, body.iron, body.field = 5, ZERO, lambda m: (m[1], m[0], -m[2])
    body.move(2)
    body.move(8, (0.0, 0.0, 0.8))
    body.change(use_mag=False)
    body.move(0.4)


@scenario()
def a_magnetometer_that_stands_and_then_changes_its_unit(body):
    body.hz, body.iron, body.noise = 2.5, ZERO, 0.3
    body.move(4)
    body.iron = None
    body.move(0.8)
    body.iron = ZERO
    body.move(2, (0.0, 0.0, 0.3))
    body.field = lambda m: times(m, 1e6)
    body.move(4)
