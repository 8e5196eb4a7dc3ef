"""The `[throw]` section of the config. This module loads without NumPy."""

from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from firmware_bridge.config import ConfigSection, RelativePosition

ZoneName = Literal["1", "2", "3", "4", "5", "6", "7", "8", "9"]
ViewAngleDeg = Literal[0, 45, 90]
HexColor = Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}\\Z")]


class IntentPrior(StrEnum):
    """The source of the counts of which zone was aimed at when each zone was hit."""

    DATASET = "dataset"  # every throw that the models were trained on
    PERSON = "person"  # the throws of one named person
    UNIFORM = "uniform"  # the dataset's mistake rate, with all mistakes equally likely


class ThrowLayout(ConfigSection, frozen=True, kw_only=True):
    """The geometry of the grid, the camera and the mark (the spot where the thrower stands).

    The camera always faces the mark. Recorded throws and model manifests also store this struct.

    Attributes:
        view_deg: The angle at the mark between the grid and the camera. At 0 the camera is under
            the grid.
        grid_distance_m: Distance from the mark to the grid.
        side_camera_distance_m: Distance from the mark to the camera when `view_deg` is 45 or 90.
        zone_size_m: Side length of one zone.
        center_height_m: Height of the grid's center above the floor.
    """

    view_deg: ViewAngleDeg = field(name="view_deg", default=0)
    grid_distance_m: Annotated[float, Meta(ge=1.5, le=10)] = field(name="throw_m", default=4.0)
    side_camera_distance_m: Annotated[float, Meta(ge=1.5, le=7)] = field(
        name="aside_m", default=2.75
    )
    zone_size_m: Annotated[float, Meta(ge=0.1, le=1.5)] = field(name="zone_m", default=0.4)
    center_height_m: Annotated[float, Meta(ge=0.3, le=4)] = field(
        name="centre_height_m", default=1.5
    )

    @property
    def camera_distance_m(self) -> float:
        """Distance from the mark to the camera."""
        return self.grid_distance_m if self.view_deg == 0 else self.side_camera_distance_m

    def has_same_geometry(self, other: "ThrowLayout") -> bool:
        """Return whether the two layouts are equal apart from `view_deg`."""
        return replace(self, view_deg=other.view_deg) == other


class ThrowConfig(ConfigSection, frozen=True, kw_only=True):
    """Settings for reading throws.

    Attributes:
        layout: The geometry of the grid and the camera.
        layout_error_m: The standard deviation of each coordinate of the grid's position, as seen
            from the camera.
        ball_colour: Only a ball of this color, "#rrggbb", counts. None accepts any ball.
        face_source: A second camera that shows the thrower's face.
        models: A directory that `yonder throw train` wrote. None selects the shipped models.
        prior: Which counts serve as the prior over intents.
        person: The name whose counts to use when `prior` is "person".
        wait_s: Timeout for a throw, from the command to watch.
        places: The robot's destination for each intended zone, in meters ahead and to the left of
            the position that it watched from.
    """

    layout: ThrowLayout = field(name="layout", default=ThrowLayout())
    layout_error_m: Annotated[float, Meta(ge=0, le=2)] = field(name="layout_error_m", default=0.03)
    ball_colour: HexColor | None = field(name="ball_colour", default=None)
    face_source: str | None = field(name="face_source", default=None)
    models: str | None = field(name="models", default=None)
    prior: IntentPrior = field(name="prior", default=IntentPrior.DATASET)
    person: str | None = field(name="person", default=None)
    wait_s: Annotated[float, Meta(ge=2, le=60)] = field(name="wait_s", default=15.0)
    places: dict[ZoneName, RelativePosition] = field(name="places", default_factory=dict)
