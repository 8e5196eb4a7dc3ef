"""The names of the calibration steps. The CLI imports this at start-up, so it loads no library."""

from enum import StrEnum


class StepName(StrEnum):
    """The steps of `yonder calibrate`, in the order of a full run."""

    DEVICES = "devices"
    LIDAR = "lidar"
    WHEELS = "wheels"
    LENS = "lens"
    CAMERA = "camera"
    AIM = "aim"
    VOICE = "voice"

    @property
    def argument(self) -> str:
        """What selects the step on the command line. The released choices cannot be extended."""
        is_option = self in (StepName.LIDAR, StepName.LENS, StepName.VOICE)
        return f"--{self}" if is_option else self.value


# The lens step needs a checkerboard, which most lenses do not.
DEFAULT_STEPS = tuple(step for step in StepName if step is not StepName.LENS)
