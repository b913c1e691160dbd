"""Checks GPU kernels on a CPU device. Start a program with `warpcheck python ...` or `pytest --warpcheck`.

PYTEST_DONT_REWRITE, since the device imports this package before pytest does.
"""

from warpcheck._device import Unsupported, is_active
from warpcheck.findings import Finding, Frame, Related, capture

__all__ = ["Finding", "Frame", "Related", "Unsupported", "capture", "is_active"]
