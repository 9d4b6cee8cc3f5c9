"""Detectors: pixels to boxes."""

from __future__ import annotations

import ctypes as c
from typing import TYPE_CHECKING, Any, Iterable, Sequence, TypedDict

from . import _abi as abi
from ._library import Handle, Path, c_array, decode, in_32_bits, lib
from ._loading import ModelSource, refuse_unknown
from ._tasks import Task, TaskContext, TaskOptions
from ._views import Stream
from .errors import UsageError
from .frames import Format, Picture, usual_frame
from .pipeline import Pipeline, PipelineOptions
from .results import ROW, Detections, detections_in

if TYPE_CHECKING:
    from typing_extensions import Unpack


class DetectOptions(TypedDict, total=False):
    """The keywords of a call. Changing them compiles nothing."""

    confidence: float
    """A detection's score is strictly above this; 0.25 unless given."""
    iou: float | None
    """The family's own unless given."""
    max_detections: int | None
    """At most the detector's own."""
    classes: Sequence[int | str] | int | None
    """The classes to keep, by number or label."""


class DetectorPipelineOptions(DetectOptions, PipelineOptions, total=False):
    pass


def detect_options(options: DetectOptions, labels: Sequence[str]) -> Any:
    """A pointer to the C API's struct, or None for its defaults."""
    if not options:
        return None
    refuse_unknown(options, DetectOptions)
    iou, most, classes = options.get("iou"), options.get("max_detections"), options.get("classes")
    if most is not None and not 0 < most < 2**31:
        raise UsageError(f"max_detections cannot be {most}")
    if iou is not None and iou < 0:
        raise UsageError(f"iou cannot be {iou}")
    raw = abi.DetectOptions(c.sizeof(abi.DetectOptions), options.get("confidence", 0.25), -1 if iou is None else iou)
    raw.max_detections = most or 0
    if classes is not None:
        entries = [classes] if isinstance(classes, (str, int)) else classes
        numbers = [class_number(entry, labels) for entry in entries]
        if not numbers:
            raise UsageError("classes is empty; leave it out to keep them all")
        raw.classes, raw.class_count = c_array(abi.i32, numbers), len(numbers)
    return c.pointer(raw)


def class_number(entry: int | str, labels: Sequence[str]) -> int:
    if not isinstance(entry, str):
        return in_32_bits(entry, "a class")
    if entry not in labels:
        raise UsageError(f"there is no class {entry!r}; the detector's `labels` has them all")
    return labels.index(entry)


class BoxCall:
    """The usual call, with its arguments made once. One thread at a time may use it.

    A large picture's copy pushes the interpreter out of the core's cache, which makes each line several times slower.
    So the call is in two halves. Between them, while the GPU works, a dry run fetches what comes after it and what
    comes before the next call.
    """

    def __init__(self, capacity: int, labels: Sequence[str]) -> None:
        self._begin, self._end = lib.unchecked("detector_begin"), lib.unchecked("detector_end")
        self._labels = labels
        self._context = c.byref(Handle(lib.detector_context_destroy))  # which ends a call that was interrupted
        self._rows: Any = c.create_string_buffer(capacity * ROW.size)
        self._count, self._truncated = c.c_size_t(), abi.i32()
        self._room = c.byref(self._rows), c.c_size_t(capacity), c.byref(self._count), c.byref(self._truncated)

    def run(self, detector: Handle, picture: Picture, frame: bytes, settings: Any) -> Detections:
        if status := self._begin(detector, frame, settings, self._context):
            lib.check(status)
        list(self._first(1))  # the dry run
        usual_frame(picture, "bgr")
        if status := self._end(self._context, *self._room):
            lib.check(status)
        return self._first(self._count.value)

    def _first(self, count: int) -> Detections:
        return Detections(self._rows[: count * ROW.size], self._truncated.value != 0, self._labels)


class Detector(Task):
    """A model from a path or from bytes, with resizing and NMS on its device. Threads may share it."""

    _kind = "detector"
    task: str
    """"detect", "segment", "pose" or "obb"."""

    def __init__(self, model: ModelSource, *, max_detections: int = 300, **options: Unpack[TaskOptions]) -> None:
        most = in_32_bits(max_detections, "max_detections")
        self._load_task(model, options, abi.new(abi.DetectorOptions, max_detections=most))
        self.task = decode(lib.detector_task(self._handle))
        self._has_details = self.task != "detect"
        self._max_detections = max_detections
        self._idle_calls: list[BoxCall] = []

    def detect(
        self, picture: Picture, *, format: Format = "bgr", stream: Stream = None, **options: Unpack[DetectOptions]
    ) -> Detections:
        """Takes a path, a file's bytes, an Image, a PIL image, a Frame, or an array on the host or the GPU.

        An array is uint8, height by width by channels, and BGR as OpenCV's are unless `format` says otherwise.
        """
        settings = detect_options(options, self.labels) if options else None
        if stream is None and not self._has_details and (frame := usual_frame(picture, format)):
            try:
                call = self._idle_calls.pop()
            except IndexError:
                call = BoxCall(self._max_detections, self.labels)
            found = call.run(self._require_usable(), picture, frame, settings)
            self._idle_calls.append(call)
            return found
        results = Handle(lib.results_destroy, survives_fork=True)
        self._call(lib.detector_detect, (picture,), format, stream, settings, c.byref(results))
        return detections_in(results, 0, self.labels, self._has_details)

    def detect_batch(
        self,
        pictures: Iterable[Picture],
        *,
        format: Format = "bgr",
        stream: Stream = None,
        **options: Unpack[DetectOptions],
    ) -> list[Detections]:
        """Takes any number of pictures of any sizes, `batch` to a call."""
        settings = detect_options(options, self.labels)
        found: list[Detections] = []
        for batch in self._in_batches(pictures):
            results = Handle(lib.results_destroy, survives_fork=True)
            self._call(lib.detector_detect, batch, format, stream, settings, c.byref(results), first=len(found))
            found += [detections_in(results, frame, self.labels, self._has_details) for frame in range(len(batch))]
        return found

    def stream(self, *sources: Path, **options: Unpack[DetectorPipelineOptions]) -> Pipeline:
        """Gives the results for images, folders, video files, rtsp:// or http:// addresses and cameras."""
        refuse_unknown(options, DetectorPipelineOptions)
        per_call: Any = {name: value for name, value in options.items() if name in DetectOptions.__annotations__}
        return Pipeline(self, sources, options, detect_options(per_call, self.labels), self._has_details)


class DetectorContext(TaskContext):
    """One call of a detector in flight, to overlap with other work. One thread at a time may use it."""

    def __init__(self, detector: Detector) -> None:
        super().__init__(detector)
        self._has_details = detector._has_details

    def enqueue(
        self,
        pictures: Iterable[Picture],
        *,
        format: Format = "bgr",
        stream: Stream = None,
        **options: Unpack[DetectOptions],
    ) -> None:
        """Starts a call on at most `batch` pictures. Leave those on the host alone until `wait` returns."""
        self._start(pictures, format, stream, detect_options(options, self._labels))

    def wait(self) -> list[Detections]:
        results = Handle(lib.results_destroy, survives_fork=True)
        self._finish(c.byref(results))
        return [detections_in(results, frame, self._labels, self._has_details) for frame in range(self._count)]
