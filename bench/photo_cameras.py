"""Measures `yonder point` without camera values, and its refusal of contradicted ones."""

import math
import pickle
from collections import defaultdict
from dataclasses import replace

import cv2
import numpy as np

from bench.camera_gestures import sample_gesture
from bench.tables import print_table
from edge.cli.point_camera import CameraResolver
from edge.common.photo_metadata import FocalLength
from edge.config import Config
from edge.devices.camera_model import REQUIRED_CAMERA_KEYS
from edge.geometry.camera import CameraModel
from edge.geometry.camera_image import CameraImage
from edge.pointing.camera_check import are_feet_too_low, observe_person
from edge.pointing.estimator import PointingEstimator
from edge.tools.calibration.mount_from_depth import estimate_mount_from_depth
from edge.training.scenes import PersonSpec, render_scene
from tests.support import data

SCENE_COUNT = 96
HEIGHT_RANGES_M = ((0.12, 0.35), (0.6, 1.2), (1.25, 1.7), (1.25, 1.7))
LONG_SIDE_FOV_RANGE_DEG = (54, 80)
PORTRAIT_PROBABILITY = 0.3
PITCH_ERROR_DEG = 1.0  # of a right value
HEIGHT_RELATIVE_ERROR = 0.04
DRAWN_ROOM = "Drawn room"
PHOTO_ROOM = "Unrelated photo as the room"


def draw_room(camera, size_px, rng):
    """Draw a floor and one to five boxes' fronts, at random angles, in the camera's perspective."""
    bgr = np.full((*size_px[::-1], 3), rng.integers(150, 230), np.uint8)

    def fill_polygon(corners):
        pixels = camera.project_points(np.array(corners), *size_px)
        color = rng.integers(40, 220, 3).tolist()
        cv2.fillConvexPoly(bgr, np.rint(pixels * 16).astype(np.int32), color, cv2.LINE_AA, 4)

    fill_polygon([(0.7, -6, 0), (7, -9, 0), (7, 9, 0), (0.7, 6, 0)])
    for _ in range(rng.integers(1, 6)):
        start = np.array([rng.uniform(5, 6.5), rng.uniform(-3.5, 3)])
        end = start + (rng.uniform(-0.5, 0.5), rng.uniform(0.4, 1.2))
        top_m = rng.uniform(0.7, 2.2)
        fill_polygon([(*start, 0), (*end, 0), (*end, top_m), (*start, top_m)])
    return bgr


def render_photos():
    """Return (room kind, true camera, scene) for photos that are aimed roughly at the person."""
    path = data.CACHE_DIRECTORY / f"photo-cameras-{data.SEED}.pickle"
    if path.exists():
        return pickle.loads(path.read_bytes())
    rng = np.random.default_rng([data.SEED, 17])
    room_paths = data.list_held_out_rooms()
    photos = []
    for index in range(SCENE_COUNT):
        size_px = (480, 640) if rng.random() < PORTRAIT_PROBABILITY else (640, 480)
        half_tangent = math.tan(math.radians(rng.uniform(*LONG_SIDE_FOV_RANGE_DEG)) / 2)
        height_m = rng.uniform(*HEIGHT_RANGES_M[index // 2 % len(HEIGHT_RANGES_M)])
        distance_m = rng.uniform(2.2, 4.2)
        camera = CameraModel(
            hfov_deg=math.degrees(2 * math.atan(half_tangent * size_px[0] / 640)),
            height_m=height_m,
            pitch_down_deg=math.degrees(math.atan2(height_m - 0.95, distance_m)) + rng.normal(0, 4),
        )
        gesture = sample_gesture(rng)
        person = PersonSpec(
            seed=int(rng.integers(2**31)),
            gesture=gesture,
            distance_m=distance_m,
            bearing_rad=math.radians(camera.hfov_deg) * rng.uniform(-0.15, 0.15),
        )
        if index % 2:
            kind, room = DRAWN_ROOM, draw_room(camera, size_px, rng)
        else:
            kind, room = PHOTO_ROOM, cv2.resize(cv2.imread(str(rng.choice(room_paths))), size_px)
        photos.append((kind, camera, render_scene([person], camera, room)))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(photos))
    return photos


def run_point(estimator, bgr, given_values, exif=None):
    """Return the camera and the checked result, as `yonder point` computes them."""
    camera = CameraResolver(Config(), given_values, estimator, None).resolve_photo_camera(bgr, exif)
    return camera.model, camera.check_result(bgr, estimator.estimate(bgr, camera.model))


def get_values(camera):
    return {key: getattr(camera, key) for key in REQUIRED_CAMERA_KEYS}


def measure_estimation(estimator, photos) -> None:
    outcomes = defaultdict(list)
    for kind, true_camera, scene in photos:
        height, width = scene.bgr.shape[:2]
        per_long_side = true_camera.lens.focal_length * width / max(width, height)
        for name, values, exif in (
            ("All values", get_values(scene.camera), None),
            ("EXIF", {}, FocalLength(per_long_side, 0, may_be_cropped=False)),
            ("Nothing", {}, None),
        ):
            camera, checked = run_point(estimator, scene.bgr, values, exif)
            result = checked.result
            outcomes[kind, name].append(
                (
                    math.dist(result.target, scene.target) if result.target else math.nan,
                    result.uncertainty_m or math.nan,
                    abs(camera.pitch_down_deg - true_camera.pitch_down_deg),
                    abs(camera.height_m - true_camera.height_m),
                )
            )
    rows = []
    for (kind, name), values in outcomes.items():
        errors_m, bounds_m, pitch_errors_deg, height_errors_m = np.array(
            [row for row in values if math.isfinite(row[0])]
        ).T
        rows.append(
            {
                "Scene": kind,
                "Known": name,
                "Answered": f"{len(errors_m)} of {len(values)}",
                "Median error": f"{np.median(errors_m):.2f} m",
                "Median `uncertainty_m`": f"{np.median(bounds_m):.2f} m",
                "Within it": f"{np.mean(errors_m <= bounds_m):.0%}",
                "Tilt error": f"{np.median(pitch_errors_deg):.1f}°",
                "Height error": f"{np.median(height_errors_m):.2f} m",
            }
        )
    print_table(rows, "Estimated cameras, rendered")


def measure_real_mount(estimator) -> None:
    """Compare with the mount that the floor in the depth images gives."""
    directory = data.DATA_DIRECTORY / "pointing/realsense-floor-pointing"
    depth_m = data.read_depth_m(min((directory / "depth").iterdir()))
    reference = estimate_mount_from_depth(depth_m, data.REALSENSE_CAMERA)
    cameras = [
        run_point(estimator, cv2.imread(str(path)), {"hfov_deg": reference.hfov_deg})[0]
        for path in sorted((directory / "color").iterdir())[::5]
    ]
    rows = [
        {
            "Value": key,
            "From depth": f"{getattr(reference, key):.2f}",
            "Estimated: least, median, greatest": ", ".join(
                f"{value:.2f}"
                for value in np.quantile([getattr(camera, key) for camera in cameras], (0, 0.5, 1))
            ),
        }
        for key in ("height_m", "pitch_down_deg")
    ]
    print_table(rows, f"A real seated person, {len(cameras)} frames")


def iter_refusal_cases(photos):
    """Yield (case name, image, given camera)."""
    rng = np.random.default_rng(data.SEED)
    for index, (_, true_camera, scene) in enumerate(photos):
        camera = replace(
            true_camera,
            height_m=true_camera.height_m * rng.normal(1, HEIGHT_RELATIVE_ERROR),
            pitch_down_deg=true_camera.pitch_down_deg + rng.normal(0, PITCH_ERROR_DEG),
        )
        yield "Right values", scene.bgr, camera
        height, width = scene.bgr.shape[:2]
        if width > height:
            side = "low" if true_camera.height_m < 0.5 else "high"
            crop = np.ascontiguousarray(scene.bgr[:, 140:500])
            yield f"Upright crop with the landscape angle, {side} camera", crop, camera
        pitch_deg = camera.pitch_down_deg
        name, changes = (
            ("Tilt 15° too far down", {"pitch_down_deg": pitch_deg + 15}),
            ("Tilt 15° too far up", {"pitch_down_deg": pitch_deg - 15}),
            ("A quarter of the height", {"height_m": camera.height_m / 4}),
        )[index % 3]
        yield name, scene.bgr, replace(camera, **changes)
    for path in sorted(data.DATA_DIRECTORY.glob("pointing/realsense-floor-pointing/color/*"))[:38]:
        yield "Real seated person, measured values", cv2.imread(str(path)), data.REALSENSE_CAMERA


def measure_refusals(estimator, photos) -> None:
    counts = defaultdict(
        lambda: {"Photos": 0, "Refused by name": 0, "Target and a note": 0, "Plain target": 0}
    )
    for name, bgr, camera in iter_refusal_cases(photos):
        _, checked = run_point(estimator, bgr, get_values(camera))
        has_target = checked.result.target is not None
        counts[name]["Photos"] += 1
        counts[name]["Refused by name"] += not has_target and bool(
            checked.contradiction or checked.doubt
        )
        counts[name]["Target and a note"] += has_target and bool(checked.doubt)
        counts[name]["Plain target"] += has_target and not checked.doubt
    print_table([{"Case": name, **row} for name, row in sorted(counts.items())], "Refusals")


def count_real_refusals(estimator) -> None:
    """These people do not point at the floor, so the test is applied to every pose instead."""
    outcomes = []
    for path in data.list_gesture_photos()[::4]:
        bgr = cv2.imread(str(path))
        image = CameraImage(bgr, data.GESTURES_CAMERA)
        for figure in estimator.estimate(bgr, image.camera).figures[:1]:
            outcomes.append(are_feet_too_low(image.camera, observe_person(image, figure), None))
    print(f"\nReal people, estimated camera: {sum(outcomes)} of {len(outcomes)} would be refused")


def main() -> None:
    estimator = PointingEstimator()
    photos = render_photos()
    measure_estimation(estimator, photos)
    measure_real_mount(estimator)
    measure_refusals(estimator, photos)
    count_real_refusals(estimator)


if __name__ == "__main__":
    main()
