"""Reads `foveal detect --json`, and holds its detections to others with all that they have besides boxes."""

import json
from collections import defaultdict

import numpy as np
from agreement import distance

POSITIONS = ("box", "centre", "size", "corners")


def decode_mask(mask):
    runs, number, shift = [], 0, 0
    for bits in (ord(character) - 48 for character in mask["counts"]):
        number, shift = number | (bits & 31) << shift, shift + 5
        if not bits & 32:
            runs.append(number - (bits >> 4 << shift) + (runs[-2] if len(runs) > 2 else 0))
            number, shift = 0, 0
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(mask["size"], order="F")


def detect(foveal, model, pictures, *options):
    """Each picture's detections."""
    lines = foveal("detect", model, *pictures, "--json", "--tune", "off", *options).stdout.splitlines()
    assert len(lines) == len(pictures)
    results = [json.loads(line)["detections"] for line in lines]
    return [[one | {"mask": decode_mask(one["mask"])} if "mask" in one else one for one in found] for found in results]


def largest(a, b):
    return float(np.abs(np.subtract(a, b)).max())


def differences(found, expected):
    assert found.keys() - {"label"} == expected.keys() - {"label"}
    errors = {"score": abs(found["score"] - expected["score"])}
    errors["pixels"] = max(largest(found[key], expected[key]) for key in POSITIONS if key in expected)
    if "angle" in expected:
        errors["angle"] = abs(found["angle"] - expected["angle"])
    if "keypoints" in expected:
        ours, theirs = np.array(found["keypoints"]), np.array(expected["keypoints"])
        errors["pixels"] = max(errors["pixels"], largest(ours[:, :2], theirs[:, :2]))
        errors["score"] = max(errors["score"], largest(ours[:, 2], theirs[:, 2]))
    if "mask" in expected:
        errors["mask"] = (found["mask"] ^ expected["mask"]).sum() / max((found["mask"] | expected["mask"]).sum(), 1)
    return errors


class Tally:
    """Each detection of either side agrees with one of the other, disagrees, or is excused for its score being at the
    threshold or at the end of a full list. `mask` is the share of two masks' union that they may differ in."""

    def __init__(self, found, expected, pixels=0.05, score=0.0005, angle=0.001, mask=0.01, threshold=0.25, limit=300):
        self.limits = {"pixels": pixels, "score": score, "angle": angle, "mask": mask}
        self.worst, self.agreeing, self.disagreements = defaultdict(float), 0, []
        for ours, theirs in zip(found, expected, strict=True):
            assert [one["score"] for one in ours] == sorted((one["score"] for one in ours), reverse=True)
            lowest = ours[-1]["score"] if len(ours) >= limit else threshold
            self.add(list(ours), theirs, lowest + score)

    def add(self, ours, theirs, doubtful):
        lone = []
        for one in theirs:
            near = [other for other in ours if other["class_id"] == one["class_id"]]
            near = [other for other in near if distance(other, one) <= self.limits["pixels"]]
            match = min(near, key=lambda other: abs(other["score"] - one["score"]), default=None)
            errors = differences(match, one) if match else {}
            if not match or any(error > self.limits[name] for name, error in errors.items()):
                lone.append((f"missing {errors}", one))
                continue
            ours = [other for other in ours if other is not match]
            self.agreeing += 1
            self.worst |= {name: max(self.worst[name], error) for name, error in errors.items()}
        for side, one in lone + [("extra", one) for one in ours]:
            if one["score"] > doubtful:
                self.disagreements.append(f"{side}: class {one['class_id']}, {one['score']}, {one['box']}")

    @property
    def share(self):
        return self.agreeing / (self.agreeing + len(self.disagreements))

    def check(self, least=10):
        assert not self.disagreements, "\n".join(self.disagreements)
        assert self.agreeing >= least, "too few detections to tell"
        return self

    def __str__(self):
        errors = ", ".join(f"{name} {error:.2g}" for name, error in self.worst.items())
        return f"{self.agreeing} detections agree, {len(self.disagreements)} do not; largest errors: {errors}"
