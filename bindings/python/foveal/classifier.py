"""Classifiers: pixels to their best classes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Iterable

from . import _abi as abi
from ._library import Path, in_32_bits, lib
from ._loading import ModelSource, refuse_unknown
from ._tasks import Task, TaskContext, TaskOptions
from ._views import Stream
from .frames import Format, Picture
from .pipeline import Pipeline, PipelineOptions
from .results import RankedClass, ranked_classes

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Classifier(Task):
    """A model from a path or from bytes, with resizing, softmax and ranking on its device. Threads may share it."""

    _kind = "classifier"
    top: int
    """How many classes each picture gets."""

    def __init__(self, model: ModelSource, *, top: int = 5, **options: Unpack[TaskOptions]) -> None:
        self._load_task(model, options, abi.new(abi.ClassifierOptions, top=in_32_bits(top, "top")))
        self.top = lib.classifier_top(self._handle)

    def classify(self, picture: Picture, *, format: Format = "bgr", stream: Stream = None) -> list[RankedClass]:
        """Takes what Detector.detect does, and gives the best class first."""
        return self._classify([picture], format, stream, None)[0]

    def classify_batch(
        self, pictures: Iterable[Picture], *, format: Format = "bgr", stream: Stream = None
    ) -> list[list[RankedClass]]:
        """Takes any number of pictures of any sizes, `batch` to a call."""
        results: list[list[RankedClass]] = []
        for batch in self._in_batches(pictures):
            results += self._classify(batch, format, stream, len(results))
        return results

    def _classify(
        self, batch: list[Picture], format: Format, stream: Stream, first: int | None
    ) -> list[list[RankedClass]]:
        raw = (abi.Class * self.top * len(batch))()
        self._call(lib.classifier_classify, batch, format, stream, raw, first=first)
        return [ranked_classes(picture, self.labels) for picture in raw]

    def stream(self, *sources: Path, **options: Unpack[PipelineOptions]) -> Pipeline:
        """Gives the results for images, folders, video files, rtsp:// or http:// addresses and cameras."""
        refuse_unknown(options, PipelineOptions)
        return Pipeline(self, sources, options)


class ClassifierContext(TaskContext):
    """One call of a classifier in flight, to overlap with other work. One thread at a time may use it."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__(classifier)
        self._top = classifier.top

    def enqueue(self, pictures: Iterable[Picture], *, format: Format = "bgr", stream: Stream = None) -> None:
        """Starts a call on at most `batch` pictures. Leave those on the host alone until `wait` returns."""
        self._start(pictures, format, stream)

    def wait(self) -> list[list[RankedClass]]:
        raw = (abi.Class * self._top * self._count)()
        self._finish(raw)
        return [ranked_classes(picture, self._labels) for picture in raw]
