"""Answers frames with MediaPipe Pose lite's world landmarks; see `bench.ray_estimator`.

It runs in MediaPipe's own Python environment. Standard input carries raw RGB frames, and standard
output one line of JSON for each.

Usage: mediapipe_server.py WIDTH HEIGHT
"""

import json
import sys

import mediapipe
import numpy as np


def main() -> None:
    width_px, height_px = map(int, sys.argv[1:])
    pose = mediapipe.solutions.pose.Pose(static_image_mode=True, model_complexity=0)
    while data := sys.stdin.buffer.read(width_px * height_px * 3):
        rgb = np.frombuffer(data, np.uint8).reshape(height_px, width_px, 3)
        landmarks = pose.process(rgb).pose_world_landmarks
        points = landmarks and [(point.x, point.y, point.z) for point in landmarks.landmark]
        print(json.dumps(points), flush=True)


if __name__ == "__main__":
    main()
