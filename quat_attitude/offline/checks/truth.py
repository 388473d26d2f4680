"""Scores a replay against a ground-truth topic of the same bag."""

from __future__ import annotations

import struct
from array import array

import numpy as np

from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.result import Result
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.bag import decoder_for
from quat_attitude.offline.readers.storage import Bag
from quat_attitude.offline.replay import Sink
from quat_attitude.simulation import inverse, product
from quat_attitude.wire import topics
from quat_attitude.wire.cdr import ORIENTED


class TruthScore(Sink):
    """Compares each truth with the estimate interpolated to its stamp. Both are z-up."""

    def __init__(self, bag: Bag | None, wanted: str, settle_s: float) -> None:
        usable = {t: kind for t, kind in bag.types.items() if kind in ORIENTED} if bag else {}
        topic = topics.same(usable, wanted)
        if bag is None or topic is None:
            choices = ", ".join(sorted(usable)) or "none"
            raise InputError(f"it has no topic {wanted} with an orientation (it has: {choices})")
        stamps, values = array("q"), array("d")
        try:
            for _, _, data in bag.messages([topic]):
                stamp_ns, wxyz = decoder_for(bag, data).orientation(usable[topic], data)
                stamps.append(stamp_ns)
                values.extend(wxyz)
        except (struct.error, IndexError):
            raise InputError(f"a message on {topic} is damaged") from None
        truth = np.array(values).reshape(-1, 4)
        size = np.abs(truth).max(axis=1)
        valid = np.flatnonzero((size > 0.1) & (size < 10))
        order = valid[np.argsort(np.array(stamps)[valid], kind="stable")]
        self._stamps, self._truth = np.array(stamps)[order], truth[order]
        self._settle_ns = settle_s * SECOND
        self._rows: list[tuple[int, ...]] = []
        self._yaw: tuple[float, float] | None = None  # the first, and the latest unwrapped
        self._squares = np.zeros(2)
        self.compared = 0

    def record(self, result: Result) -> None:
        if int(result.elapsed_ns) >= self._settle_ns:
            self._rows.append((result.stamp_ns, *result.config.to_world(result.attitude)))

    def flush(self) -> None:
        rows = np.array(self._rows, dtype=np.int64).reshape(-1, 5)
        self._rows = self._rows[-1:]
        if not len(self._stamps):
            return
        start, end = rows[:-1, 0], rows[1:, 0]
        latest = np.searchsorted(self._stamps, end, side="right") - 1
        hit = (latest >= 0) & (self._stamps[latest] > start) & (end - start < SECOND // 2)
        if not hit.any():
            return
        share = ((self._stamps[latest] - start)[hit] / (end - start)[hit])[:, None]
        estimate = rows[:-1, 1:][hit] * (1 - share) + rows[1:, 1:][hit] * share
        w, x, y, z = product(estimate, inverse(self._truth[latest[hit]])).T
        yaw = 2 * np.arctan2(z, w)
        first, previous = self._yaw or (yaw[0], yaw[0])
        yaw = np.unwrap(np.concatenate([[previous], yaw]))[1:]
        self._yaw = first, yaw[-1]
        tilt = 2 * np.arctan2(np.hypot(x, y), np.hypot(w, z))
        self._squares += np.sum(tilt**2), np.sum((yaw - first) ** 2)
        self.compared += len(yaw)

    def rms_deg(self) -> tuple[float, float]:
        """Give the tilt error, and the yaw error less its first value."""
        tilt, yaw = np.degrees(np.sqrt(self._squares / self.compared))
        return float(tilt), float(yaw)
