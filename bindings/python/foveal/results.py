"""What detectors and classifiers give. Places are in the pixels of the upright picture."""

from __future__ import annotations

import ctypes as c
import struct
from typing import Any, Iterator, NamedTuple, Sequence, Tuple, Union, overload

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from ._library import c_array, encode, lib

Point = Tuple[float, float]
Results = Union[c.c_void_p, int]
# A foveal_detection, without its pointer to the label.
ROW = struct.Struct(f"if4f{c.sizeof(abi.text)}x")
ROW_TYPE = np.dtype({"names": ["class_id", "score", "box"], "formats": ["i4", "f4", "4f4"], "itemsize": ROW.size})


class RankedClass(NamedTuple):
    class_id: int
    label: str
    score: float


class Keypoint(NamedTuple):
    x: float
    y: float
    score: float
    """That it is visible; 1 where the model gives none."""


class RotatedBox(NamedTuple):
    centre: Point
    size: Point
    angle: float
    """In radians, from the x axis to the width, clockwise on the picture."""
    corners: tuple[Point, ...]


class Mask(NamedTuple):
    width: int
    height: int
    runs: tuple[int, ...]
    """COCO's form: down each column from the left, how many pixels are outside, how many inside, and so on."""

    def pixels(self) -> NDArray[np.bool_]:
        """Height by width."""
        inside: NDArray[np.bool_] = np.repeat(np.arange(len(self.runs)) % 2 == 1, self.runs)
        return inside.reshape(self.width, self.height).T.copy()


class Detection(NamedTuple):
    class_id: int
    label: str
    score: float
    box: tuple[float, float, float, float]
    """x1, y1, x2, y2; for a rotated box, the upright one around it."""
    mask: Mask | None = None
    keypoints: tuple[Keypoint, ...] = ()
    rotated: RotatedBox | None = None


class Detections(Sequence[Detection]):
    """What was found in one picture, best first. Each Detection is made only when one is asked for."""

    truncated: bool
    """Whether a limit left out a box that would have been reported."""

    def __init__(
        self, rows: bytes, truncated: bool, labels: Sequence[str], details: tuple[Results, int] | None = None
    ) -> None:
        self._rows = rows
        self.truncated = truncated
        self._labels = labels
        self._details = details
        self._items: list[Detection] | None = None

    @property
    def boxes(self) -> NDArray[np.float32]:
        """A row of x1, y1, x2, y2 for each."""
        return self._column("box")

    @property
    def scores(self) -> NDArray[np.float32]:
        return self._column("score")

    @property
    def class_ids(self) -> NDArray[np.int32]:
        return self._column("class_id")

    def _column(self, name: str) -> NDArray[Any]:
        return np.frombuffer(self._rows, ROW_TYPE)[name].copy()

    def _all(self) -> list[Detection]:
        """After this it needs nothing of the library."""
        details = self._details
        if self._items is None:
            labels, make = self._labels, tuple.__new__
            rows = ROW.iter_unpack(self._rows)
            items = [make(Detection, (row[0], labels[row[0]], row[1], row[2:], None, (), None)) for row in rows]
            self._items = [with_details(*details, *entry) for entry in enumerate(items)] if details else items
            self._details = None
        return self._items

    def __len__(self) -> int:
        return len(self._rows) // ROW.size

    def __iter__(self) -> Iterator[Detection]:
        return iter(self._all())

    @overload
    def __getitem__(self, index: int) -> Detection: ...
    @overload
    def __getitem__(self, index: slice) -> list[Detection]: ...
    def __getitem__(self, index: int | slice) -> Detection | list[Detection]:
        return self._all()[index]

    def __eq__(self, other: object) -> bool:
        return self._all() == list(other) if isinstance(other, (Detections, list)) else NotImplemented

    def __getstate__(self) -> dict[str, Any]:
        self._all()
        return self.__dict__

    def __repr__(self) -> str:
        return f"Detections({self._all()})"


def detections_in(results: Results, frame: int, labels: Sequence[str], has_details: bool) -> Detections:
    count = c.c_size_t()
    first = lib.results_detections(results, frame, c.byref(count))
    rows = c.string_at(first, count.value * ROW.size) if first else b""
    truncated = lib.results_truncated(results, frame) != 0
    return Detections(rows, truncated, labels, (results, frame) if has_details else None)


def with_details(results: Results, frame: int, index: int, found: Detection) -> Detection:
    raw = abi.new(abi.Details)
    lib.results_details(results, frame, index, c.byref(raw))
    runs, corners = tuple(raw.mask_runs[: raw.mask_run_count]), tuple(zip(raw.corners[::2], raw.corners[1::2]))
    return found._replace(
        mask=Mask(raw.mask_width, raw.mask_height, runs) if runs else None,
        keypoints=tuple(Keypoint(point.x, point.y, point.score) for point in raw.keypoints[: raw.keypoint_count]),
        rotated=RotatedBox(tuple(raw.centre), tuple(raw.size), raw.angle, corners) if raw.rotated else None,
    )


def raw_detection(found: Detection) -> Any:
    return abi.Detection(found.class_id, found.score, tuple(found.box), encode(found.label))


def raw_details(found: Detection) -> Any:
    keypoints = c_array(abi.Keypoint, [tuple(point) for point in found.keypoints])
    raw = abi.new(abi.Details, keypoints=keypoints, keypoint_count=len(keypoints))
    if found.mask:
        raw.mask_width, raw.mask_height, runs = found.mask
        raw.mask_runs, raw.mask_run_count = c_array(c.c_uint32, runs), len(runs)
    if found.rotated:
        raw.rotated, raw.centre, raw.size, raw.angle = 1, *found.rotated[:3]
    return raw


def ranked_classes(raw: Sequence[Any], labels: Sequence[str]) -> list[RankedClass]:
    return [RankedClass(entry.class_id, labels[entry.class_id], entry.score) for entry in raw]
