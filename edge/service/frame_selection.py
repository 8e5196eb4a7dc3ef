"""Which frames a perception request needs. It has no clock, so a simulation can use it too."""

from collections.abc import Sequence

from edge.messages.outputs import PerceptionMode, PerceptionRequest

MAX_FRAME_COUNT = 12
# While perception is suspended, frames are still buffered at this interval, because people start
# to point before they finish the command.
IDLE_FRAME_INTERVAL_S = 0.195
MIN_FRAME_INTERVALS_S = {
    PerceptionMode.POINTING: 0.06,
    PerceptionMode.THROW: 0.01,
    PerceptionMode.STRATEGY: 0.03,
}


def get_frame_interval_s(request: PerceptionRequest) -> float:
    """Return how often a frame should be captured."""
    if request.start_time_s is None:
        return IDLE_FRAME_INTERVAL_S
    return max(request.interval_s, MIN_FRAME_INTERVALS_S[request.mode])


def select_frame_index(
    request: PerceptionRequest, frame_times_s: Sequence[float], last_frame_time_s: float
) -> int | None:
    """Return the index of the frame to process next, or None if there is none yet.

    Args:
        request: If it suspends perception, the newest frame is selected, for a preview.
        frame_times_s: The capture time of each buffered frame, oldest first.
        last_frame_time_s: The capture time of the frame that was processed last.
    """
    pending_indices = [
        index
        for index, time_s in enumerate(frame_times_s)
        if time_s > last_frame_time_s and time_s >= (request.start_time_s or 0)
    ]
    if not pending_indices:
        return None
    if request.mode is PerceptionMode.THROW:
        return pending_indices[0]  # a ball's flight needs every frame
    if request.start_time_s is None or request.interval_s:
        return pending_indices[-1]
    # Work through the backlog in order but thinned, so that a slow board catches up.
    for index in pending_indices:
        if frame_times_s[index] - last_frame_time_s >= IDLE_FRAME_INTERVAL_S:
            return index
    return pending_indices[-1]
