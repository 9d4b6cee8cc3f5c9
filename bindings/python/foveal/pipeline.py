"""Pipelines: videos, cameras and folders in, results out."""

from __future__ import annotations

import atexit
import ctypes as c
import math
import time
import weakref
from typing import Any, Callable, Iterable, Literal, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from ._library import Handle, Path, Resource, choice, decode, encode, lib, switch
from ._loading import log
from ._tasks import Task
from .errors import SourceError, UsageError
from .frames import Matrix, Range
from .results import Detections, RankedClass, detections_in, ranked_classes

# Python takes Ctrl-C only between calls into the library.
LONGEST_WAIT_MS = 100


class Failure(NamedTuple):
    source: int
    name: str
    frame: int | None
    """None where the source cannot go on."""
    message: str


class PipelineOptions(TypedDict, total=False):
    """The keywords of `stream`. They mean what the flags of `foveal detect` do."""

    max_fps: float
    timeout: float
    decode: Literal["auto", "gpu", "cpu"]
    reconnect: bool
    rtsp_transport: Literal["tcp", "udp"]
    matrix: Matrix
    range: Range
    on_failure: Callable[[Failure], object]
    """Gets each image, frame or source that fails. Without it they raise SourceError, and the rest can be read."""
    keep_pixels: bool
    """Lets each result hold its picture, often on the GPU, for as long as it lives."""


class SourceStatus(NamedTuple):
    name: str
    state: str
    """"opening", "running", "reconnecting", "ended" or "failed"."""
    decoder: str
    error: str
    live: bool
    hardware_decoder: bool
    total: int | None
    results: int
    failures: int
    dropped: int
    reconnections: int
    fps: float
    latency_p50_ms: float
    latency_p99_ms: float


class Result:
    """What was found in an image or a frame."""

    source: int
    name: str
    """Of the image, or else of the source, without any password."""
    frame: int
    """An image's place in its folder, or a frame's number, dropped ones counted."""
    time: float | None
    """Seconds from a video's first frame."""
    detections: Detections
    """Only from a detector."""
    classes: list[RankedClass]
    """Only from a classifier."""

    def __init__(self, event: Handle, info: Any, labels: tuple[str, ...], has_details: bool) -> None:
        self.source, self.name, self.frame = info.source, decode(info.name), info.index
        self.time = info.time if info.time >= 0 else None
        self.width: int = info.width
        self.height: int = info.height
        self.latency_ms: float = info.latency_ms
        self.live, self.damaged = bool(info.live), bool(info.damaged)
        if info.results:
            self.detections = detections_in(info.results, 0, labels, has_details)
            if has_details:
                self.detections._all()  # they lie in the event
        else:
            self.classes = ranked_classes(info.classes[: info.class_count], labels)
        self._event: Handle | None = event

    def pixels(
        self, format: Literal["bgr", "rgb", "bgra", "rgba"] = "bgr", size: tuple[int, int] | None = None
    ) -> NDArray[np.uint8]:
        """The picture, scaled to a width and height if given. It is there until the next result is asked for."""
        event, code = self._event, choice(abi.FORMATS[:4], format, "format")
        if event is None or event.inherited:
            raise UsageError("this result's picture is gone; take it before the next result, or give keep_pixels=True")
        width, height = size or (self.width, self.height)
        array = np.empty((height, width, len(format)), np.uint8)
        lib.event_pixels(event, array.ctypes.data, width, height, 0, code)
        return array

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_event": None}

    def __repr__(self) -> str:
        return f"<foveal.Result for frame {self.frame} of {self.name!r}>"


class Pipeline(Resource):
    """An iterator of Results, in order for each source. Threads of its own decode and run them meanwhile.

    A file loses no frame. A live source drops what has waited too long. Any thread may call any method.
    """

    def __init__(
        self, task: Task, sources: Iterable[Path], options: PipelineOptions, detect: Any = None, details: bool = False
    ) -> None:
        raw = abi.new(
            abi.PipelineOptions,
            detect=detect,
            max_fps=options.get("max_fps", 0),
            timeout=options.get("timeout", 0),
            decode=choice(abi.DECODERS, options.get("decode", "auto"), "decode"),
            reconnect=switch(options.get("reconnect", True), "reconnect"),
            rtsp_over_udp=choice(("tcp", "udp"), options.get("rtsp_transport", "tcp"), "rtsp_transport"),
            matrix=choice(abi.MATRICES, options.get("matrix", "auto"), "matrix"),
            range=choice(abi.RANGES, options.get("range", "auto"), "range"),
        )
        handle = Handle(lib.pipeline_destroy)
        handle.keep = task._handle.keep
        task._function("pipeline")(task._handle, c.byref(raw), c.byref(handle))
        self._owned, self._labels, self._has_details = handle, task.labels, details
        self._on_failure, self._keep_pixels = options.get("on_failure"), options.get("keep_pixels", False)
        self._last: Result | None = None
        running.add(self)
        for source in sources:
            self.add(source)

    def add(self, source: Path) -> int:
        """Returns at once with the source's number. They count from 0."""
        number = c.c_int32()
        lib.pipeline_add(self._handle, encode(source), c.byref(number))
        return number.value

    def remove(self, source: int) -> None:
        """Stops reading a source. What is on its way still comes."""
        lib.pipeline_remove(self._handle, source)

    def status(self, source: int) -> SourceStatus:
        raw = abi.new(abi.SourceStatus)
        lib.pipeline_status(self._handle, source, c.byref(raw))
        fields = {name: getattr(raw, name) for name in SourceStatus._fields}
        fields.update({name: decode(fields[name]) for name in ("name", "decoder", "error")})
        fields.update(state=abi.STATES[raw.state], total=raw.total if raw.total >= 0 else None)
        fields.update(live=bool(raw.live), hardware_decoder=bool(raw.hardware_decoder))
        return SourceStatus(**fields)

    def close(self) -> None:
        """Ends every source, and any loop over the results."""
        handle = self._owned
        super().close()
        if handle is not None and not handle.inherited:
            lib.pipeline_stop(handle)

    def next(self, timeout: float | None = None) -> Result | None:
        """The next result, or None once every source has ended. Raises TimeoutError after `timeout` seconds."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        last, self._last = self._last, None
        if last and not self._keep_pixels:
            last._event = None
        while (handle := self._owned) is not None:
            if handle.inherited:
                self._require_usable()
            event, left_ms = Handle(lib.event_destroy), max(deadline - time.monotonic(), 0) * 1000
            lib.pipeline_next(handle, math.ceil(min(left_ms, LONGEST_WAIT_MS)), c.byref(event))
            if not event:
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"no result came within {timeout} s")
                continue
            info = abi.EventInfo.from_address(lib.event_describe(event))
            kind = abi.EVENTS[info.kind]
            if kind == "result":
                result = self._last = Result(event, info, self._labels, self._has_details)
                return result
            if kind == "finished":
                break
            self._report(kind, info)
        return None

    def _report(self, kind: str, info: Any) -> None:
        name, message = decode(info.name), decode(info.message)
        named = message if name in message else f"{name}: {message}"
        if kind == "notice":
            log.warning("%s", named)
        elif kind == "failure" and self._on_failure is None:
            raise SourceError(named)
        elif kind == "failure" and self._on_failure:
            self._on_failure(Failure(info.source, name, info.index if info.index >= 0 else None, message))

    def __iter__(self) -> Pipeline:
        return self

    def __next__(self) -> Result:
        result = self.next()
        if result is None:
            raise StopIteration
        return result


running: weakref.WeakSet[Pipeline] = weakref.WeakSet()


@atexit.register
def close_running() -> None:
    """Their threads must not outlast the libraries that they use."""
    for pipeline in list(running):
        pipeline.close()
