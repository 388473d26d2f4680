"""Times each public name of docs/python.md beside what SciPy has for it."""

import timeit
from functools import partial

import numpy as np
import scipy
from scipy.spatial.transform import Rotation, RotationSpline, Slerp

from quat_attitude import Quaternion, Squad
from quat_attitude.build import describe_build

MANY = 100_000
RANDOM = np.random.default_rng(0)


def on_one():
    """Give each name, our call and SciPy's. A fixed-point form is beside the float one."""
    r, s = Rotation.random(random_state=1), Rotation.random(random_state=2)
    q, p = (Quaternion.from_xyzw(each.as_quat()) for each in (r, s))
    quat, matrix, (u, v) = r.as_quat(), r.as_matrix(), RANDOM.normal(size=(2, 3))
    q16, int16, angles16 = q.as_q16(), q.as_int16(), q.as_euler16("ZYX")
    from_quat, as_euler = partial(Rotation.from_quat, quat), partial(r.as_euler, "ZYX")
    from_euler, from_rotvec = (
        partial(Rotation.from_euler, "ZYX", u),
        partial(Rotation.from_rotvec, u),
    )
    slerp = partial(Slerp([0, 1], Rotation.concatenate([r, s])), 0.3)
    return {
        "identity": (Quaternion.identity, Rotation.identity),
        "from_wxyz": (partial(Quaternion.from_wxyz, quat), from_quat),
        "from_xyzw": (partial(Quaternion.from_xyzw, quat), from_quat),
        "from_quat": (partial(Quaternion.from_quat, quat), from_quat),
        "from_q16": (partial(Quaternion.from_q16, q16), from_quat),
        "from_int16": (partial(Quaternion.from_int16, int16), from_quat),
        "from_axis_angle": (partial(Quaternion.from_axis_angle, u, 0.5), from_rotvec),
        "from_rotvec": (partial(Quaternion.from_rotvec, u), from_rotvec),
        "from_matrix": (partial(Quaternion.from_matrix, matrix), partial(r.from_matrix, matrix)),
        "from_euler": (partial(Quaternion.from_euler, "ZYX", u), from_euler),
        "from_euler16": (partial(Quaternion.from_euler16, "ZYX", angles16), from_euler),
        "from_two_vectors": (partial(q.from_two_vectors, u, v), partial(r.align_vectors, [v], [u])),
        "wxyz": (lambda: q.wxyz, r.as_quat),
        "xyzw": (lambda: q.xyzw, r.as_quat),
        "as_quat": (q.as_quat, r.as_quat),
        "as_q16": (q.as_q16, r.as_quat),
        "as_int16": (q.as_int16, r.as_quat),
        "as_axis_angle": (q.as_axis_angle, r.as_rotvec),
        "as_rotvec": (q.as_rotvec, r.as_rotvec),
        "as_matrix": (q.as_matrix, r.as_matrix),
        "as_matrix4": (q.as_matrix4, r.as_matrix),
        "as_euler": (partial(q.as_euler, "ZYX"), as_euler),
        "as_euler16": (partial(q.as_euler16, "ZYX"), as_euler),
        "gimbal_lock": (q.gimbal_lock, as_euler),
        "p * q": (lambda: p * q, lambda: s * r),
        "inv": (q.inv, r.inv),
        "conjugate": (q.conjugate, r.inv),
        "norm": (q.norm, lambda: np.linalg.norm(r.as_quat())),
        "dot": (partial(p.dot, q), lambda: s.as_quat() @ r.as_quat()),
        "magnitude": (q.magnitude, r.magnitude),
        "angle_to": (partial(p.angle_to, q), lambda: (s.inv() * r).magnitude()),
        "apply_q16": (partial(q.apply_q16, q16[1:]), partial(r.apply, u)),
        "slerp": (partial(q.slerp, p, 0.3), slerp),
        "nlerp": (partial(q.nlerp, p, 0.3), slerp),
    }


def on_many(count):
    """The same, for the names that take any number of items. A spline needs two."""
    keys = max(count, 2)
    stack = Rotation.from_rotvec(np.cumsum(RANDOM.normal(0, 0.05, (keys, 3)), axis=0))
    each, times = [Quaternion.from_xyzw(row) for row in stack.as_quat()], np.arange(keys) / 10
    vectors, instants = RANDOM.normal(size=(count, 3)), RANDOM.uniform(0, times[-1], count)
    vectors, instants = (vectors, instants) if count > 1 else (vectors[0], instants[0])
    return {
        "apply": (partial(each[0].apply, vectors), partial(stack[0].apply, vectors)),
        "mean": (partial(Quaternion.mean, each[:count]), stack[:count].mean),
        "Squad(…)": (partial(Squad, times, each), partial(RotationSpline, times, stack)),
        "calling a Squad": (
            partial(Squad(times, each), instants),
            partial(RotationSpline(times, stack), instants),
        ),
    }


def microseconds(call):
    number = max(1, int(0.005 / timeit.timeit(call, number=1)))
    return min(timeit.repeat(call, number=number, repeat=5)) / number * 1e6


def main():
    print(f"{describe_build()}, SciPy {scipy.__version__}")
    print("| Name | Items | Ours, µs | SciPy, µs | Ratio |\n|---|---|---|---|---|")
    for count, pairs in (1, on_one() | on_many(1)), (MANY, on_many(MANY)):
        for name, pair in pairs.items():
            ours, theirs = map(microseconds, pair)
            print(f"| `{name}` | {count:,} | {ours:,.1f} | {theirs:,.1f} | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main()
