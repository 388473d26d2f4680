import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from quat_attitude.settings import Settings
from training.simulator import (
    ALLOWED,
    aid_faults,
    aids,
    altered,
    craft,
    ground,
    imu,
    imu_faults,
    recipe,
    simulated,
)
from training.simulator.curves import Draw
from training.simulator.rotations import body_rates
from training.simulator.scene import Scene

PLATFORMS = list(recipe.TYPICAL | recipe.VARIED | recipe.PLAIN | recipe.LONG)
WIDTHS = {
    "mag": {3},
    "speed": {1, 3, 7},
    "world_velocity": {3, 6},
    "fix": {3, 7},
    "reference": {4, 7},
    "command": {3},
}


def rotation(wxyz):
    return Rotation.from_quat(np.roll(wxyz[..., :4], -1, axis=-1).astype(float))


def received(readings):
    return np.isfinite(readings[:, 0])


def ideal(platform, seconds=30):
    draw = Draw(np.random.default_rng(1), seconds)
    motion = platform(draw, (draw.t >= 3).astype(float))
    rates, force = body_rates(motion.attitude, draw.hz), imu.specific_force(motion, draw.hz)
    return Scene(draw, motion, True, False, rates, rates.copy(), force, [])


@pytest.mark.parametrize("platform", PLATFORMS, ids=lambda platform: platform.__name__)
def test_an_ideal_imu_integrates_to_the_truth(platform):
    scene = ideal(platform)
    truth, steps = rotation(scene.motion.attitude), scene.gyro[1:] / 100
    reached = truth[:-1] * Rotation.from_rotvec(steps)
    assert (reached.inv() * truth[1:]).magnitude().sum() < 1e-8
    force = (truth[:-1] * Rotation.from_rotvec(steps / 2)).apply(scene.accel[1:])
    gravity = [0, 0, 0 if scene.motion.weightless else 9.80665]
    velocity = scene.motion.velocity[0] + np.cumsum(force - gravity, axis=0) / 100
    assert velocity == pytest.approx(scene.motion.velocity[1:], abs=1e-6)


def test_odometry_is_the_velocity_in_the_body():
    motion = ideal(ground.holonomic, 90).motion
    in_body = rotation(motion.attitude).inv().apply(motion.velocity)
    assert np.std(in_body - motion.odometry) < 0.3 * np.std(motion.odometry)


def test_fixes_follow_the_track():
    scene = ideal(ground.car, 90)
    aids.add_fixes(scene, noisy=False)
    rows = received(scene.aids["fix"])
    latitude, longitude = np.radians(scene.aids["fix"][rows, :2].T)
    moved = 6_371_000 * np.array([np.cos(latitude[0]) * np.diff(longitude), np.diff(latitude)])
    true = scene.motion.velocity[:, :2].sum(axis=0) / 100
    assert np.linalg.norm(moved.sum(axis=1) - true) < 0.1 * np.linalg.norm(true)


def test_a_body_that_is_held_turns_against_its_bias():
    scene = ideal(craft.holding)
    assert scene.rates[:100] == pytest.approx(0, abs=1e-4)
    assert scene.rates[-1, 2] == pytest.approx(-scene.motion.gyro_bias[2])


def test_map_yaw_follows_a_map_that_moves_two_seconds_later():
    scene = ideal(ground.rover)
    healthy = scene.draw.sampled(scene.motion.attitude, 100)
    moved = aid_faults.moves_its_map(scene, healthy)
    turn = (rotation(moved) * rotation(healthy).inv()).as_rotvec()[:, 2]
    assert abs(turn[-1]) > 0.01
    assert scene.map_yaw[200:] == pytest.approx(turn[:-200], abs=1e-9)


def test_a_seed_always_gives_the_same_run():
    first, again, other = simulated(5), simulated(5), simulated(6)
    np.testing.assert_equal(vars(first), vars(again))
    assert not np.array_equal(first.gyro[:100], other.gyro[:100])


def check_layout(run):
    count = len(run.stamp_ns)
    assert run.stamp_ns.dtype == np.int64
    assert np.all(np.diff(run.stamp_ns) > 0)
    for values, width in (run.gyro, 3), (run.accel, 3), (run.truth, 4):
        assert (values.shape, values.dtype) == ((count, width), np.float32)
        assert np.isfinite(values).all()
    for name, readings in run.aids.items():
        assert readings.shape in {(count, width) for width in WIDTHS[name]}
        assert np.all(np.isfinite(readings) == received(readings)[:, None])
    assert np.shape(run.map_yaw) in ((), (count,))
    Settings().updated(run.settings)


def check_healthy_reference(run):
    rows = received(run.aids["reference"])
    error = rotation(run.aids["reference"][rows]) * rotation(run.truth[rows]).inv()
    residual = Rotation.from_rotvec([0, 0, -run.map_yaw]) * error
    assert np.median(np.abs(residual.as_rotvec()[:, 2])) < 0.08  # the noisiest has a σ of 0.1


def test_runs_are_well_formed_and_of_every_kind():
    unseen, healthy = {platform.__name__ for platform in PLATFORMS}, []
    for sensor, faults in (aid_faults.FAULTS | {"imu": imu_faults.FAULTS}).items():
        unseen |= {f"fault: {sensor} {fault.__name__.replace('_', ' ')}" for fault in faults}
    while unseen and len(healthy) < 6000:
        run = simulated(len(healthy))
        check_layout(run)
        unseen -= set(run.words)
        healthy.append(not any(word.startswith("fault") for word in run.words))
        if healthy[-1] and "reference" in run.aids:
            check_healthy_reference(run)
    assert unseen == set()
    assert 0.4 < np.mean(healthy) < 0.6


def write_trial(path):
    """Write 100 s that start and end parked."""
    t, still = np.arange(10_000) / 100, np.zeros((10_000, 3))
    np.savez(
        path,
        stamp_ns=np.arange(10_000) * 10**7,
        gyro=still,
        accel=still + [0, 0, 9.8],
        truth=np.tile([1.0, 0, 0, 0], (10_000, 1)),
        mag=still + [0, 2e-5, -4e-5],
        speed=0 * t,
        world_velocity=np.outer((t > 40) & (t < 90), [15, 0, 0]),
    )
    return path


@pytest.mark.parametrize("name", ALLOWED)
def test_a_trial_keeps_its_compass_only_if_its_truth_is_from_north(name, tmp_path):
    run = altered(write_trial(tmp_path / f"{name}_1.npz"), len(name))
    check_layout(run)
    assert ("mag" in run.aids) == (name in ("broad", "fleet"))


def test_the_plane_is_used_only_from_just_before_its_launch(tmp_path):
    path = write_trial(tmp_path / "plane_1.npz")
    for seed in range(10):
        run = altered(path, seed)
        assert run.stamp_ns[0] >= 25 * 10**9
        assert run.aids["world_velocity"][-1, 0] == 15


def test_other_sets_are_refused(tmp_path):
    with pytest.raises(ValueError, match="may be trained on"):
        altered(write_trial(tmp_path / "kitti_1.npz"), 0)
