"""When a stream's frames were captured, on this machine's monotonic clock. Reading one does not make it new.

Neither clock can know of a delay that every frame of the connection has had.
"""

import math

# How much slower than ours a camera's clock may run. A quartz crystal is within a tenth of this.
DRIFT = 1e-3
# A read that is quicker than this took a frame that was lying in a buffer.
LEAST_WAIT = 0.002


class StampClock:
    """For frames that the camera stamps. The one that came quickest ties its clock to ours."""

    def __init__(self) -> None:
        self._offset = math.inf
        self._arrived = 0.0

    def captured(self, stamp: float, arrived: float) -> float:
        drifted = self._offset + DRIFT * (arrived - self._arrived)
        self._offset = min(drifted, arrived - stamp)
        self._arrived = arrived
        return stamp + self._offset


class WaitClock:
    """For frames without stamps. A frame is no older than the last moment at which none was waiting to be read."""

    def __init__(self, connected: float) -> None:
        self._drained = connected

    def captured(self, asked: float, arrived: float) -> float:
        if arrived - asked >= LEAST_WAIT:
            self._drained = asked
        return self._drained
