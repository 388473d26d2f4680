"""Follow moving targets in a closed loop, through a rate loop that lags by 60 ms."""

import numpy as np

from quat_attitude import Filter
from quat_attitude.floats import turn
from quat_attitude.simulation import RigidBody

HZ = 100
SETTLING_S = 2


def swing(t):
    """Give the pitch and its rate: 20° each way, at 0.5 Hz."""
    return np.radians(20) * np.sin(np.pi * t), np.radians(20) * np.pi * np.cos(np.pi * t)


def ramp(t):
    """Through 90° of pitch."""
    return 0.5 * t, 0.5


def follow(target, seconds, setpoint_hz, with_rate, **settings):
    """Give the RMS of the true error in degrees, and the command's largest jump in rad/s."""
    body, live = RigidBody(hz=HZ, lag_s=0.06), Filter(max_rate=3, **settings)
    errors, commands = [], []
    for i in range(seconds * HZ):
        pitch, rate = target(i / HZ)
        wanted, aim = turn([0, pitch, 0]), {}
        if i % (HZ // setpoint_hz) == 0:
            aim = {"setpoint": wanted, "setpoint_rate": [0, rate, 0] if with_rate else None}
        errors.append(2 * np.arccos(min(1, abs(np.dot(wanted, body.attitude)))))
        commands.append(live.update(*body.sense(), **aim).command)
        body.step(commands[-1])
    settled = slice(SETTLING_S * HZ, None)
    jump = np.linalg.norm(np.diff(commands, axis=0)[settled], axis=1).max()
    return np.degrees(np.sqrt(np.mean(np.square(errors[settled])))), jump


def main():
    print("| Target | Set-points | With its rate | Without | Without, slewed at 2 rad/s |")
    print("|---|---|---|---|---|")
    for target, seconds in ((swing, 22), (ramp, 6)):
        for hz in (50, 10):
            runs = [
                follow(target, seconds, hz, True),
                follow(target, seconds, hz, False),
                follow(target, seconds, hz, False, setpoint_slew_rate=2),
            ]
            cells = " | ".join(f"{error:.2f}° ({jump:.2f})" for error, jump in runs)
            print(f"| {target.__name__} | {hz} Hz | {cells} |")


if __name__ == "__main__":
    main()
