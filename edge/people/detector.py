"""Person detection in three stages: Viola-Jones search, head check and body model."""

import math
from collections.abc import Sequence
from pathlib import Path

from edge.geometry.camera_image import CameraImage
from edge.geometry.view import BodyView
from edge.people.body_model import BodyEstimate, BodyModel
from edge.people.head_check import HeadCheckModel
from edge.people.head_search import QUICK_APPARENT_HEIGHTS, THOROUGH_APPARENT_HEIGHTS, HeadSearch

MAX_PERSON_COUNT = 6
MAX_QUICK_CANDIDATE_COUNT = 6
MAX_THOROUGH_CANDIDATE_COUNT = 30
MAX_NEARBY_CANDIDATE_COUNT = 5

# These thresholds are high because people are much rarer among the windows of a real room than
# they were in the training batches.
MIN_FIRST_CHECK_LOG_ODDS = -1.0
MIN_SECOND_CHECK_LOG_ODDS = 1.5
# For the sum of the head check's and the body model's log odds.
MIN_COMBINED_LOG_ODDS = 9.0

# The body model's confidence that suffices for a person who has already been detected.
MIN_TRACKING_CONFIDENCE = 0.9
# Tracking repeats the body model until the view converges or the confidence is hopeless.
MAX_TRACKING_ITERATION_COUNT = 3
CONVERGED_VIEW_ERROR = 0.04
MIN_RETRY_CONFIDENCE = 0.1

# Two necks that are fewer statures apart than this belong to the same person.
MIN_PERSON_SEPARATION = 0.16


class PersonDetector:
    """Detects people in an image, and tracks them from frame to frame.

    Args:
        models_directory: A directory of pointing models.
        body_model_path: Replaces that directory's body model.
    """

    def __init__(self, models_directory: Path, body_model_path: Path | None = None) -> None:
        self._quick_search = HeadSearch(
            models_directory / "search_quick.xml",
            apparent_heights=QUICK_APPARENT_HEIGHTS,
            max_candidate_count=MAX_QUICK_CANDIDATE_COUNT,
        )
        self._thorough_search = HeadSearch(
            models_directory / "search_thorough.xml",
            apparent_heights=THOROUGH_APPARENT_HEIGHTS,
            max_candidate_count=MAX_THOROUGH_CANDIDATE_COUNT,
        )
        self._head_check = HeadCheckModel(models_directory / "head_check.tflite")
        self.body_model = BodyModel(body_model_path or models_directory / "body.tflite")

    def detect_people(
        self,
        image: CameraImage,
        known_views: Sequence[BodyView] = (),
        *,
        is_thorough: bool = False,
        near_view: BodyView | None = None,
    ) -> list[BodyEstimate]:
        """Return the people in `image` who are not already known.

        Args:
            image: The frame to search.
            known_views: People to leave out. They count toward MAX_PERSON_COUNT.
            is_thorough: Use the more sensitive search, which takes about four times as long.
            near_view: Search only around this view.
        """
        head_search = self._thorough_search if is_thorough else self._quick_search
        max_candidate_count = None if near_view is None else MAX_NEARBY_CANDIDATE_COUNT
        candidates = [
            self._head_check.check_candidate(image, view)
            for view in head_search.find_candidates(image, near_view)[:max_candidate_count]
            if not overlaps_any_view(view, known_views)
        ]
        # With the best first, a person suppresses the weaker detections on their face or hand.
        candidates.sort(key=lambda candidate: -candidate.log_odds)

        people: list[BodyEstimate] = []
        occupied_views = list(known_views)
        for candidate in candidates:
            if candidate.log_odds < MIN_FIRST_CHECK_LOG_ODDS:
                break
            if len(occupied_views) >= MAX_PERSON_COUNT:
                break
            if overlaps_any_view(candidate.view, occupied_views):
                continue
            person = self._confirm_candidate(image, candidate.view)
            if person is not None and not overlaps_any_view(person.view, occupied_views):
                people.append(person)
                occupied_views.append(person.view)
        return people

    def search_until_found(self, image: CameraImage) -> list[BodyEstimate]:
        """Run the quick search, and then the thorough search if that detects nobody."""
        return self.detect_people(image) or self.detect_people(image, is_thorough=True)

    def locate_person(
        self, image: CameraImage, view: BodyView, *, needs_confirmation: bool
    ) -> BodyEstimate | None:
        """Return the person whom another detector has found at approximately `view`.

        Viola-Jones first centers the view on their head and shoulders, if they face the camera.

        Args:
            image: The frame.
            view: May be off by about a tenth of a stature.
            needs_confirmation: Require as much evidence as for a person whom a search has found.
        """
        normalized_view = self._thorough_search.normalize_view(image, view)
        candidate = self._head_check.check_candidate(image, normalized_view or view)
        if needs_confirmation:
            return self._confirm_candidate(image, candidate.view)
        has_head = candidate.log_odds > MIN_FIRST_CHECK_LOG_ODDS
        return self.track_person(image, candidate.view if has_head else view)

    def track_person(self, image: CameraImage, view: BodyView) -> BodyEstimate | None:
        """Return the person at approximately `view`, or None if nobody is there."""
        for _ in range(MAX_TRACKING_ITERATION_COUNT):
            person = self.body_model.estimate_body(image, view)
            if person.view_error < CONVERGED_VIEW_ERROR or person.confidence < MIN_RETRY_CONFIDENCE:
                break
            view = person.view
        return person if person.confidence > MIN_TRACKING_CONFIDENCE else None

    def _confirm_candidate(self, image: CameraImage, view: BodyView) -> BodyEstimate | None:
        """Repeat the head check in the corrected view, then require the body model to agree."""
        candidate = self._head_check.check_candidate(image, view)
        if not candidate.log_odds > MIN_SECOND_CHECK_LOG_ODDS:
            return None
        person = self.track_person(image, candidate.view)
        if person is None:
            return None
        combined_log_odds = candidate.log_odds + compute_log_odds(person.confidence)
        return person if combined_log_odds > MIN_COMBINED_LOG_ODDS else None


def overlaps_any_view(view: BodyView, other_views: Sequence[BodyView]) -> bool:
    """Return whether `view` shows the same person as one of `other_views`."""
    return any(view.measure_separation(other) < MIN_PERSON_SEPARATION for other in other_views)


def compute_log_odds(probability: float) -> float:
    """Return the logit of a model's `probability`, which is at most 9.2."""
    # 1.0001 keeps the result finite when the probability saturates at 1.
    return math.log(probability / (1.0001 - probability))
