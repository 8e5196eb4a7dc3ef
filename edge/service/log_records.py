"""Converts what pointing made of a frame into field log records."""

from dataclasses import asdict

from edge.common.images import Frame
from edge.fieldlog.recorder import LogRecorder
from edge.fieldlog.records import BodyViewRecord, CameraRecord, EstimateRecord, FigureRecord
from edge.geometry.camera import CameraModel
from edge.people.pose_estimate import PoseEstimate
from edge.pointing.result import PointingResult

LOGGED_DECIMAL_PLACES = 3


def record_pointing_frame(
    recorder: LogRecorder,
    frame: Frame,
    camera: CameraModel,
    result: PointingResult,
    *,
    is_first: bool,
) -> None:
    """Log `result` and the camera, and the frame if `[log] pictures` is set.

    Args:
        is_first: The frame is the first of its stream, so a replay must start a new one.
    """
    height_px, width_px = frame.bgr.shape[:2]
    recorder.record_camera(camera, (width_px, height_px), frame.time_s)
    recorder.record_frame(
        bgr=frame.bgr,
        depth_m=frame.depth_m,
        capture_time_s=frame.time_s,
        camera=_build_camera_record(camera),
        is_first=is_first,
    )
    figures = [_build_figure_record(figure) for figure in result.figures]
    recorder.record_estimate(
        EstimateRecord(time_s=frame.time_s, **result.as_dict(), figures=figures)
    )


def _build_camera_record(camera: CameraModel) -> CameraRecord:
    values = asdict(camera)
    return CameraRecord(off_center=values.pop("off_centre"), **values)


def _build_figure_record(figure: PoseEstimate) -> FigureRecord:
    view = figure.view
    return FigureRecord(
        view=BodyViewRecord(
            bearing_rad=float(view.bearing_rad),
            elevation_tangent=float(view.elevation_tangent),
            apparent_height=float(view.apparent_height),
        ),
        confidence=float(figure.confidence),
        joints=figure.joints.round(LOGGED_DECIMAL_PLACES).tolist(),
        arm_state_probabilities=figure.arm_state_probabilities.round(
            LOGGED_DECIMAL_PLACES
        ).tolist(),
    )
