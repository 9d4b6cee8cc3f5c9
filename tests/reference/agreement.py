"""Compares detections with a reference's."""

import math
import statistics
from dataclasses import dataclass, field

SCORE_THRESHOLD = 0.25


def distance(a, b):
    """The largest difference between two detections' corners, in pixels."""
    return max(abs(p - q) for p, q in zip(a["box"], b["box"], strict=True))


def iou(a, b):
    (ax1, ay1, ax2, ay2), (bx1, by1, bx2, by2) = a["box"], b["box"]
    shared = max(min(ax2, bx2) - max(ax1, bx1), 0) * max(min(ay2, by2) - max(ay1, by1), 0)
    return shared and shared / ((ax2 - ax1) * (ay2 - ay1) + (bx2 - bx1) * (by2 - by1) - shared)


@dataclass
class Agreement:
    """A tally over photos. Each detection of either side agrees, disagrees, or is excused for being at a threshold."""

    pixels: float
    score: float
    iou_threshold: float
    iou_margin: float
    box_errors: list = field(default_factory=list)
    score_errors: list = field(default_factory=list)
    agreeing: int = 0
    excused: int = 0
    disagreements: list = field(default_factory=list)

    def add(self, photo, found, expected):
        found, expected, paired = list(found), list(expected), []
        pairs = [(a, b) for a in found for b in expected if a["class_id"] == b["class_id"] and iou(a, b) > 0.8]
        for a, b in sorted(pairs, key=lambda pair: distance(*pair)):
            if a in found and b in expected:
                found.remove(a)
                expected.remove(b)
                paired.append(b)
                self.add_pair(photo, a, b)
        for side, lone in [("extra", found), ("missing", expected)]:
            for detection in lone:
                if self.at_a_threshold(detection, paired):
                    self.excused += 1
                else:
                    self.disagreements.append(f"{photo}: {side} {detection}")

    def add_pair(self, photo, found, expected):
        self.box_errors.append(distance(found, expected))
        self.score_errors.append(abs(found["score"] - expected["score"]))
        if self.box_errors[-1] <= self.pixels and self.score_errors[-1] <= self.score:
            self.agreeing += 1
        else:
            self.disagreements.append(f"{photo}: found {found}, expected {expected}")

    def at_a_threshold(self, detection, others):
        return detection["score"] <= SCORE_THRESHOLD + self.score or any(
            other["class_id"] == detection["class_id"]
            and other["score"] >= detection["score"]
            and math.isclose(iou(other, detection), self.iou_threshold, abs_tol=self.iou_margin)
            for other in others
        )

    @property
    def share(self):
        return self.agreeing / (self.agreeing + len(self.disagreements))

    @property
    def median_box_error(self):
        return statistics.median(self.box_errors)

    def __str__(self):
        return (
            f"{self.agreeing} detections agree ({self.share:.1%}), {self.excused} at a threshold; box error median "
            f"{self.median_box_error:.3f} px, largest {max(self.box_errors):.3f}; "
            f"score error largest {max(self.score_errors):.5f}"
        )
