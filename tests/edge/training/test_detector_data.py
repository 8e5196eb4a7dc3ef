"""The person detector's training data and loss, on tiny synthetic data sets."""

from pathlib import Path

import numpy as np
import pytest
import torch

from edge.errors import InputError
from edge.people.anatomy import STANDING_FLOOR_V
from edge.people.frame_outputs import CELL_SIZE_PX, INPUT_HEIGHT_PX, INPUT_WIDTH_PX, FrameOutputs
from edge.training.detector import archives
from edge.training.detector.figure_layer import FigureSampler
from edge.training.detector.frames import generate_frames
from edge.training.detector.loss import compute_detector_loss
from edge.training.detector.room_layer import RoomSampler
from edge.training.options import PointingTrainingOptions
from edge.training.real_photos import PhotoSource, Split, get_photo_split, list_real_photos

FRAME_COUNT = 48
STATURE_PX = 300


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    """Frames in which each person is a bar of one stature, and each object is invisible."""
    bar = np.zeros((archives.FIGURE_HEIGHT_PX, archives.FIGURE_WIDTH_PX, 4), np.uint8)
    bar[10 : 10 + STATURE_PX, 98:158] = 255
    neck_y_px = 10 + STATURE_PX * (1 + STANDING_FLOOR_V)
    view_to_pixel = [[STATURE_PX, 0, 128], [0, -STATURE_PX, neck_y_px], [0, 0, 1]]
    entries = [
        (
            bar * np.uint8(kind is not archives.FigureKind.OBJECT),
            np.array((kind, view_to_pixel, STANDING_FLOOR_V, 0), archives.FIGURE_DTYPE),
        )
        for kind in archives.FigureKind
    ]
    path = tmp_path_factory.mktemp("detector") / "figures.npz"
    archives.write_archive(path, entries)
    figures = FigureSampler(archives.read_archive(path, bar.shape[1::-1]))
    rooms = RoomSampler(archives.ImageArchive(np.zeros((1, 8, 8, 3), np.uint8), np.ones(1, "f4")))
    torch.manual_seed(0)
    return generate_frames(rooms, figures, FRAME_COUNT)


def test_mining_favors_the_rooms_with_the_highest_logits():
    images = np.zeros((10, 8, 8, 3), np.uint8)
    images[0] = 255
    rooms = RoomSampler(archives.ImageArchive(images, np.ones(10, "f4")))

    rooms.mine_hard_rooms(lambda frames: FrameOutputs(frames, None, None, None))

    torch.manual_seed(0)
    samples = rooms.sample_images(torch.full((100, 2), 40.0))
    assert (samples.mean((1, 2, 3)) > 0.5).sum() > 25


def test_labels_of_whole_people_agree_with_their_boxes(batch):
    people = batch.people
    _, tops, _, bottoms = people.boxes.unbind(2)
    is_whole = people.is_person & (tops > -30) & (bottoms < 30)
    heights_px = (bottoms - tops)[is_whole]
    floor_errors_px = (people.floor_points[..., 1] - bottoms)[is_whole]

    assert len(heights_px) >= 3
    assert (people.statures_px[is_whole] / heights_px).median() == pytest.approx(1, abs=0.1)
    assert floor_errors_px.abs().median() < 2


def test_some_people_have_their_neck_above_the_frame(batch):
    assert (batch.people.necks[batch.people.is_person][:, 1] < -INPUT_HEIGHT_PX / 2).any()


def test_loss_lowers_the_logits_of_empty_frames_and_raises_those_of_people(batch):
    grid_shape = (INPUT_HEIGHT_PX // CELL_SIZE_PX, INPUT_WIDTH_PX // CELL_SIZE_PX)
    outputs = FrameOutputs(
        *(torch.zeros(FRAME_COUNT, count, *grid_shape).requires_grad_() for count in (1, 6, 3, 2))
    )
    compute_detector_loss(outputs, batch).backward()
    is_raised = (outputs.person_logit.grad < 0).flatten(1).any(1)

    assert all(output.grad.isfinite().all() for output in outputs)
    assert torch.equal(is_raised, batch.people.is_person.any(1))


@pytest.mark.parametrize(
    ("source", "path"),
    [
        (PhotoSource.FASHION, "photos/1501.jpg"),
        (PhotoSource.ROOMS, "data/test/Kitchen/1.jpg"),
        (PhotoSource.SEMAPHORE, "train/A000_mp4-0008_jpg.rf.5a.jpg"),
        (PhotoSource.COCO, "COCO/1.jpg"),
    ],
)
def test_reserved_photo_is_in_the_test_split(source, path):
    assert get_photo_split(source, Path(path)) is Split.TEST


def test_missing_data_set_raises_an_error_that_names_its_repository(tmp_path):
    with pytest.raises(InputError, match="clone house_room_classifier"):
        list_real_photos(tmp_path, PhotoSource.ROOMS, Split.TRAINING)


def test_datasets_cannot_be_combined_with_cascade_only(tmp_path):
    with pytest.raises(InputError, match="--cascade-only"):
        PointingTrainingOptions(datasets_directory=tmp_path, is_cascade_only=True)
