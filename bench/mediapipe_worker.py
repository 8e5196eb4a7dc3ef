"""Runs MediaPipe Pose lite in its own Python environment; see `bench.rays.run_peer`.

Usage: mediapipe_worker.py landmarks|cold|tracking IMAGE...

It works with release 0.10.14, and with later releases, which have only the Tasks API. Those need
Google's npm package `@mediapipe/pose` unpacked in the root of the environment.
"""

import io
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import flatbuffers
import mediapipe
from cpu_timer import measure_and_print
from mediapipe.tasks.metadata import metadata_schema_py_generated as metadata_schema
from mediapipe.tasks.metadata import schema_py_generated as model_schema

FRAME_INTERVAL_MS = 33
# For each member of a task bundle: its file in the npm package, and the mean and the standard
# deviation that normalize its input.
TASK_MODELS = {
    "pose_detector.tflite": ("pose_solution_packed_assets.data", 127.5, 127.5),
    "pose_landmarks_detector.tflite": ("pose_landmark_lite.tflite", 0, 255),
}

# Maps a frame's index and its RGB image to the world landmarks, or to None.
LandmarkFinder = Callable[[int, Any], Any]


def serialize_flatbuffer(root: Any, file_identifier: bytes) -> bytes:
    builder = flatbuffers.Builder(0)
    builder.Finish(root.Pack(builder), file_identifier)
    return bytes(builder.Output())


def add_normalization(model_content: bytes, mean: float, deviation: float) -> bytes:
    """Return the model with the input metadata that the Tasks API requires."""
    unit = metadata_schema.ProcessUnitT()
    unit.optionsType = metadata_schema.ProcessUnitOptions.NormalizationOptions
    unit.options = metadata_schema.NormalizationOptionsT()
    unit.options.mean = [mean]
    unit.options.std = [deviation]
    tensor = metadata_schema.TensorMetadataT()
    tensor.processUnits = [unit]
    subgraph = metadata_schema.SubGraphMetadataT()
    subgraph.inputTensorMetadata = [tensor]
    metadata = metadata_schema.ModelMetadataT()
    metadata.subgraphMetadata = [subgraph]

    model = model_schema.ModelT.InitFromObj(model_schema.Model.GetRootAs(model_content))
    buffer = model_schema.BufferT()
    buffer.data = list(serialize_flatbuffer(metadata, b"M001"))
    entry = model_schema.MetadataT()
    entry.name = "TFLITE_METADATA"
    entry.buffer = len(model.buffers)
    model.buffers.append(buffer)
    model.metadata = [entry]
    return serialize_flatbuffer(model, b"TFL3")


def build_task_bundle() -> Path:
    """Return the path of the task bundle, which is written on first use."""
    path = Path(sys.prefix, "pose_lite.task")
    if not path.exists():
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as bundle:
            for name, (file_name, mean, deviation) in TASK_MODELS.items():
                model_content = Path(sys.prefix, "package", file_name).read_bytes()
                bundle.writestr(name, add_normalization(model_content, mean, deviation))
        path.write_bytes(content.getvalue())
    return path


def create_tasks_finder(*, is_video: bool) -> LandmarkFinder:
    vision = mediapipe.tasks.vision
    options = vision.PoseLandmarkerOptions(
        base_options=mediapipe.tasks.BaseOptions(model_asset_path=str(build_task_bundle())),
        running_mode=vision.RunningMode.VIDEO if is_video else vision.RunningMode.IMAGE,
    )
    landmarker = vision.PoseLandmarker.create_from_options(options)

    def find_landmarks(index: int, rgb: Any) -> Any:
        image = mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb)
        if is_video:
            result = landmarker.detect_for_video(image, (index + 1) * FRAME_INTERVAL_MS)
        else:
            result = landmarker.detect(image)
        return next(iter(result.pose_world_landmarks), None)

    return find_landmarks


def create_solutions_finder(*, is_video: bool) -> LandmarkFinder:
    pose = mediapipe.solutions.pose.Pose(static_image_mode=not is_video, model_complexity=0)
    return lambda _index, rgb: getattr(pose.process(rgb).pose_world_landmarks, "landmark", None)


def main() -> None:
    mode, *paths = sys.argv[1:]
    create_finder = (
        create_solutions_finder if hasattr(mediapipe, "solutions") else create_tasks_finder
    )
    find_landmarks = create_finder(is_video=mode == "tracking")

    def process_frame(index: int, bgr: object) -> list[tuple[float, float, float]] | None:
        landmarks = find_landmarks(index, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
        if landmarks is None or mode != "landmarks":
            return None
        return [(landmark.x, landmark.y, landmark.z) for landmark in landmarks]

    measure_and_print(paths, process_frame)


if __name__ == "__main__":
    main()
