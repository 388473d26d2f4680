"""The runs that the noise model is trained on: simulations, and altered recordings.

The model handles only what it has been shown. To teach it a fault, add a function and its chance
to `aid_faults` or `imu_faults`; for a motion, add it to `ground` or `craft`, and to `recipe`.
"""

from .recipe import PLATFORMS, simulated
from .run import Run
from .trials import ALLOWED, altered

__all__ = ["ALLOWED", "PLATFORMS", "Run", "altered", "simulated"]
