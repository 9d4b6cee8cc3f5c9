"""What detectors and classifiers share."""

from __future__ import annotations

import ctypes as c
import itertools
import os
from typing import Any, Iterable, Iterator, Literal, Mapping, Sequence

import numpy as np

from . import _abi as abi
from ._library import BYTES, Handle, Resource, c_array, choice, decode, encode, listed
from ._loading import Loaded, LoadOptions, ModelSource, refuse_unknown, texts
from ._views import Stream, View, choose_stream, enqueue_on
from .errors import Error, UsageError
from .frames import Format, Picture, frame_of


class TaskOptions(LoadOptions, total=False):
    """The keywords of Detector and Classifier. What is left out is as the model's family has it."""

    family: str
    labels: Sequence[str] | Mapping[Any, str]
    """One for each class: in order, or by its number."""
    channel_order: Literal["auto", "rgb", "bgr"]
    """What the network expects, not what the pictures have."""
    fit: Literal["auto", "letterbox", "top-left", "stretch", "crop"]
    filter: Literal["auto", "linear", "antialias-linear", "antialias-cubic"]
    crop_ratio: float
    mean: float | Sequence[float]
    """The network gets (level - mean) / deviation, for levels of 0 to 255."""
    deviation: float | Sequence[float]


def per_channel(values: float | Sequence[float] | None, what: str) -> Any:
    if values is None:
        return None
    if np.shape(values) not in ((), (1,), (3,)):
        raise UsageError(f"{what} is one number or three, not {values}")
    return c_array(abi.f32, np.broadcast_to(values, 3).tolist())


def names_in_order(labels: Sequence[str] | Mapping[Any, str]) -> Sequence[str]:
    if isinstance(labels, (str, os.PathLike, set, frozenset)):
        raise UsageError("labels is a list of names; for a file, give its read_text().splitlines()")
    if not isinstance(labels, Mapping):
        return labels
    names = {str(number): name for number, name in labels.items()}
    try:
        return [names[str(number)] for number in range(len(labels))]
    except KeyError:
        raise UsageError("a dictionary of labels must lead from the numbers 0, 1, 2... to the names") from None


class Task(Loaded):
    family: str
    batch: int
    labels: tuple[str, ...]
    """By class number."""

    def _load_task(self, model: ModelSource, options: TaskOptions, raw: Any) -> None:
        refuse_unknown(options, TaskOptions)
        preparation = abi.new(
            abi.InputOptions,
            fit=choice(abi.FITS, options.get("fit", "auto"), "fit"),
            filter=choice(abi.FILTERS, options.get("filter", "auto"), "filter"),
            crop_ratio=options.get("crop_ratio", 0),
            mean=per_channel(options.get("mean"), "mean"),
            deviation=per_channel(options.get("deviation"), "deviation"),
        )
        raw.input, raw.family = c.pointer(preparation), encode(options.get("family", ""))
        raw.labels, raw.label_count = texts(names_in_order(options.get("labels", ())))
        raw.channel_order = choice(abi.CHANNEL_ORDERS, options.get("channel_order", "auto"), "channel_order")
        self._load(model, options, raw)
        handle = self._handle
        self.family = decode(self._function("family")(handle))
        self.batch = self._function("batch")(handle)
        self.labels = tuple(map(decode, listed(abi.text, self._function("labels"), handle)))

    def _in_batches(self, pictures: Iterable[Picture]) -> Iterator[list[Picture]]:
        rest = iter(several(pictures))
        while batch := list(itertools.islice(rest, self.batch)):
            yield batch

    def _call(
        self,
        at_once: Any,
        pictures: Iterable[Picture],
        format: Format,
        stream: Stream,
        *rest: Any,
        first: int | None = None,
    ) -> None:
        """Runs a call to its end. `rest` is what `at_once` takes after the frames: any options, then the results."""
        handle = self._handle
        frames, count, views = frames_of(pictures, format, first)
        chosen, others = choose_stream(stream, views)
        if chosen is None:
            at_once(handle, frames, count, *rest)
        else:
            context = self._borrow(TaskContext)
            context._launch(views, chosen, others, frames, count, *rest[:-1])
            context._finish(rest[-1])
            self._give_back(context)


def frames_of(pictures: Iterable[Picture], format: Format, first: int | None) -> tuple[Any, int, list[View]]:
    """A pointer to the frames, their count, and the memory that they point into.

    `first` is the place of the first picture in the caller's list, if there is one. An error then gives its own.
    """
    views: list[View] = []
    frames: list[Any] = []
    for picture in pictures:
        try:
            frames.append(frame_of(picture, format, views))
        except Error as error:
            if first is not None:
                error.args = (f"pictures[{first + len(frames)}]: {error}",)
            raise
    return c.byref(frames[0] if len(frames) == 1 else c_array(abi.Frame, frames)), len(frames), views


def several(pictures: Iterable[Picture]) -> Iterable[Picture]:
    if isinstance(pictures, (str, *BYTES)) or getattr(pictures, "ndim", 4) != 4:
        raise UsageError("give a list of pictures, or an array of pictures by height by width by channels")
    return pictures


class TaskContext(Resource):
    def __init__(self, task: Task) -> None:
        parent, handle = task._handle, Handle(task._function("context_destroy"))
        task._function("context_create")(parent, c.byref(handle))
        self._enqueue, self._enqueue_on = task._function("context_enqueue"), task._function("context_enqueue_on")
        self._wait = task._function("context_wait")
        handle.keep = [parent.keep]  # and then the pictures of the call in flight
        self._owned, self._device, self._labels = handle, task.device, task.labels
        self._count = 0

    def _start(self, pictures: Iterable[Picture], format: Format, stream: Stream, *options: Any) -> None:
        frames, count, views = frames_of(several(pictures), format, 0)
        self._launch(views, *choose_stream(stream, views), frames, count, *options)
        self._count = count

    def _launch(self, views: list[View], stream: int | None, others: list[int], *arguments: Any) -> None:
        handle = self._handle
        handle.keep.append(views)
        if stream is None:
            self._enqueue(handle, *arguments)
        else:
            enqueue_on(self._device, stream, others, self._enqueue_on, handle, *arguments)

    def _finish(self, results: Any) -> None:
        handle = self._handle
        try:
            self._wait(handle, results)
        finally:
            del handle.keep[1:]
