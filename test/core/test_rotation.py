"""`Quaternion` against SciPy."""

import dataclasses
import itertools

import numpy as np
import pytest
from helpers import rotation, wxyz
from scipy.spatial.transform import Rotation, Slerp

from quat_attitude import Quaternion, Squad
from quat_attitude.core import quaternion, vector

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")

EXTRINSIC = ["".join(s) for s in itertools.product("xyz", repeat=3) if s[0] != s[1] != s[2]]
SEQUENCES = EXTRINSIC + [sequence.upper() for sequence in EXTRINSIC]
RANDOM = np.random.default_rng(7)
AXES = [*np.eye(3), *(v / np.linalg.norm(v) for v in RANDOM.normal(size=(12, 3)))]
CASES = [
    Rotation.identity(),
    *(Rotation.from_quat(q) for q in RANDOM.normal(size=(60, 4))),
    *(Rotation.from_rotvec(a * s) for a in AXES for s in (1e-8, 1e-5, np.pi - 1e-7, np.pi)),
]


def ours(r):
    return Quaternion.from_wxyz(wxyz(r))


def apart(q, r):
    return (rotation(q.wxyz).inv() * r).magnitude()


def test_group_laws():
    for a, b in zip(CASES, reversed(CASES), strict=True):
        p, q = ours(a), ours(b)
        assert apart(p * q, a * b) < 1e-8
        assert apart(p.inv(), a.inv()) < 1e-8
        assert (p * p.conjugate()).magnitude() < 1e-8
        assert p.norm() == pytest.approx(1, abs=1e-8)
        assert p.dot(q) == pytest.approx(a.as_quat() @ b.as_quat(), abs=1e-8)


def test_a_long_product_stays_unit():
    step, total = ours(CASES[5]), Quaternion.identity()
    for _ in range(20_000):
        total *= step
    assert total.norm() == pytest.approx(1, abs=1e-8)


@pytest.mark.parametrize("size", [1e-12, 1, 1e12])
def test_vectors_of_any_size_rotate(size):
    vectors = RANDOM.normal(size=(5, 3)) * size
    for r in CASES:
        np.testing.assert_allclose(ours(r).apply(vectors), r.apply(vectors), atol=size * 5e-8)
        back = ours(r).apply(r.apply(vectors[0]), inverse=True)
        np.testing.assert_allclose(back, vectors[0], atol=size * 5e-8)


def test_matrices_rotation_vectors_and_axis_angle():
    for r in CASES:
        q = ours(r)
        np.testing.assert_allclose(q.as_matrix(), r.as_matrix(), atol=1e-8)
        transform = q.as_matrix4()
        transform[:3, 3] = 5
        for rebuilt in (
            Quaternion.from_matrix(r.as_matrix()),
            Quaternion.from_matrix(transform),
            Quaternion.from_rotvec(r.as_rotvec()),
            Quaternion.from_rotvec(q.as_rotvec(degrees=True), degrees=True),
            Quaternion.from_axis_angle(*q.as_axis_angle()),
            Quaternion.from_quat(q.as_quat()),
        ):
            assert apart(rebuilt, r) < 2e-8
        if r.magnitude() < 3.14:
            np.testing.assert_allclose(q.as_rotvec(), r.as_rotvec(), atol=2e-8)


@pytest.mark.parametrize("sequence", SEQUENCES)
def test_euler_angles_match_scipy(sequence):
    for r in CASES:
        expected, found = r.as_euler(sequence), ours(r).as_euler(sequence)
        assert apart(ours(r), Rotation.from_euler(sequence, found)) < 1e-6
        assert (
            apart(Quaternion.from_euler(sequence, found), Rotation.from_euler(sequence, found))
            < 1e-8
        )
        if ours(r).gimbal_lock(sequence).margin > 0.01:
            assert np.abs((found - expected + np.pi) % (2 * np.pi) - np.pi).max() < 1e-6


@pytest.mark.parametrize("sequence", SEQUENCES)
def test_at_the_singularity_the_third_angle_is_zero_and_the_rotation_right(sequence):
    for middle in (0, np.pi) if sequence[0] == sequence[2] else (-np.pi / 2, np.pi / 2):
        for offset in (0, 1e-8, 2e-7, 1e-4):
            r = Rotation.from_euler(sequence, [0.7, middle + offset, -1.9])
            found = ours(r).as_euler(sequence)
            assert (Rotation.from_euler(sequence, found).inv() * r).magnitude() < 1e-6
            assert offset > 0 or found[2] == 0


def test_known_angles_survive_the_round_trip():
    q = Quaternion.from_euler("ZYX", [30, 20, 10], degrees=True)
    np.testing.assert_allclose(q.as_euler("ZYX", degrees=True), [30, 20, 10], atol=1e-6)
    assert apart(Quaternion.from_euler("y", 0.3), Rotation.from_rotvec([0, 0.3, 0])) < 1e-8
    assert apart(Quaternion.from_euler("ZX", [1, 2]), Rotation.from_euler("ZX", [1, 2])) < 1e-8


def test_the_shortest_arc_takes_one_vector_to_another():
    for start in AXES:
        nearly = [
            sign * start + size * AXES[7] for sign in (1, -1) for size in (0, 1e-9, 1e-7, 1e-4)
        ]
        for end in (*AXES, *nearly):
            q, end = Quaternion.from_two_vectors(start * 3, end), end / np.linalg.norm(end)
            angle = np.arctan2(np.linalg.norm(np.cross(start, end)), start @ end)
            np.testing.assert_allclose(q.apply(start), end, atol=1e-7)
            assert q.magnitude() == pytest.approx(angle, abs=1e-7)


def test_a_tiny_angle_between_orientations_is_accurate():
    for r in CASES:
        nudged = r * Rotation.from_rotvec(AXES[4] * 1e-6)
        assert ours(r).angle_to(-ours(nudged)) == pytest.approx(1e-6, abs=1e-8)


def test_slerp_matches_scipy_and_both_blends_end_exactly():
    for a, b in itertools.pairwise(CASES):
        p, q = ours(a), ours(b)
        for blend in (p.slerp, p.nlerp):
            assert blend(q, 0) == p
            assert blend(q, 1) in (q, -q)
        if p.angle_to(q) < 3.14:
            expected = Slerp([0, 1], Rotation.from_quat([a.as_quat(), b.as_quat()]))([0.3, 0.5])
            assert apart(p.slerp(-q, 0.3), expected[0]) < 1e-7
            assert apart(p.nlerp(-q, 0.5), expected[1]) < 1e-7


def test_the_mean_matches_scipy_whatever_the_signs():
    for spread in (0.01, 1.0, 3.0):
        rotations = CASES[3] * Rotation.from_rotvec(RANDOM.normal(size=(20, 3)) * spread)
        weights = RANDOM.uniform(size=20)
        signed = [ours(r) if i % 2 else -ours(r) for i, r in enumerate(rotations)]
        assert apart(Quaternion.mean(signed, weights), rotations.mean(weights)) < 1e-6
        assert apart(Quaternion.mean(signed), rotations.mean()) < 1e-6


def test_squad_meets_uneven_key_frames_with_continuous_angular_velocity():
    times, keys = [0, 1, 1.5, 4, 5], [ours(r) for r in CASES[1:6]]
    path, h = Squad(times, keys), 1e-4
    for time, key in zip(times, keys, strict=True):
        assert path(time).angle_to(key) < 1e-8
    for time in np.arange(0.05, 5, 0.05):
        before = (path(time - h).inv() * path(time)).as_rotvec() / h
        after = (path(time).inv() * path(time + h)).as_rotvec() / h
        np.testing.assert_allclose(before, after, atol=0.01)


def test_firmware_formats_round_trip():
    for r in CASES:
        q = ours(r)
        assert np.abs(np.array(q.as_q16()) - q.wxyz * 65536).max() <= 0.5
        assert apart(Quaternion.from_q16(q.as_q16()), r) < 4e-5
        assert apart(Quaternion.from_int16(*np.int16(q.as_int16())), r) < 2e-4
        assert apart(Quaternion.from_euler16("ZYX", q.as_euler16("ZYX")), r) < 2e-4
    assert Quaternion.from_euler16("ZYX", [49152, 0, 0]).as_euler16("ZYX") == (-16384, 0, 0)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: Quaternion.from_wxyz(0, 0, 0, 0), "zero"),
        (lambda: Quaternion.from_wxyz([1, np.nan, 0, 0]), "NaN"),
        (lambda: Quaternion.from_wxyz([1, 0, 0]), "shape"),
        (lambda: Quaternion((1.0, 0.0, 0.0, 0.0)), "from_wxyz"),
        (lambda: Quaternion.from_matrix(np.eye(3) * 1.1), "orthonormal"),
        (lambda: Quaternion.from_matrix(np.diag([1, 1, -1])), "reflection"),
        (lambda: Quaternion.from_matrix(np.ones((4, 4))), "last row"),
        (lambda: Quaternion.from_axis_angle([0, 0, 0], 1), "zero"),
        (lambda: Quaternion.from_euler("ZZX", [1, 2, 3]), "twice in a row"),
        (lambda: Quaternion.from_euler("Zyx", [1, 2, 3]), "Euler sequence"),
        (lambda: Quaternion.from_q16(0.7, 0, 0.7, 0), "integers"),
        (lambda: Quaternion.identity().slerp(Quaternion.identity(), np.nan), "from 0 to 1"),
        (lambda: Quaternion.mean([]), "needs rotations"),
        (lambda: Squad([0, 0], [Quaternion.identity()] * 2), "increasing"),
    ],
)
def test_bad_input_is_refused_with_the_reason(call, reason):
    with pytest.raises(ValueError, match=reason):
        call()


def test_it_is_immutable():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Quaternion.identity().q30 = (0, 0, 0, 0)


@pytest.mark.parametrize("sequence", SEQUENCES)
def test_gimbal_measures_match_a_numerical_jacobian(sequence):
    for r in CASES[1:20]:
        angles, lock = r.as_euler(sequence), ours(r).gimbal_lock(sequence)
        nudged = Rotation.from_euler(sequence, angles + np.eye(3) * 1e-6)
        axes = (nudged * r.inv()).as_rotvec() / 1e-6
        assert lock.determinant == pytest.approx(np.linalg.det(axes), abs=1e-6)
        assert np.cos(lock.axes_angle) == pytest.approx(axes[0] @ axes[2], abs=1e-6)
        assert lock.margin == pytest.approx(min(lock.axes_angle, np.pi - lock.axes_angle), abs=1e-8)


def test_many_vectors_get_the_bits_of_the_integer_core():
    q, random = Quaternion.from_rotvec([0.3, -1.1, 2.0]), np.random.default_rng(1)
    words = random.integers(-(2**30), 2**30, (20_000, 3)) >> random.integers(0, 30, (20_000, 3))
    words[:, 0] = random.integers(2**29, 2**30, len(words))
    matrix = quaternion.to_matrix(q.q30)
    expected = [vector.apply(matrix, tuple(row)) for row in words.tolist()]
    sizes = 2.0 ** random.integers(-900, 900, (len(words), 1))
    assert np.array_equal(q.apply(words * sizes), expected * sizes)


def test_a_spline_takes_several_times():
    path = Squad([0, 1, 3], [Quaternion.from_rotvec([0, angle, 0]) for angle in (0, 0.5, 1.5)])
    times = np.linspace(0, 3, 7)
    assert path(times) == [path(time) for time in times]
    assert [q.magnitude() for q in path(times)] == pytest.approx(times / 2, abs=1e-6)
    with pytest.raises(ValueError, match="not 3.5"):
        path([1, 3.5])
