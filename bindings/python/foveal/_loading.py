"""The options of a load, and what models, detectors and classifiers share."""

from __future__ import annotations

import ctypes as c
import logging
from typing import Any, Callable, ClassVar, Literal, Mapping, Sequence, TypedDict, Union

from . import _abi as abi
from ._library import (
    BYTES,
    Bytes,
    Handle,
    Path,
    Resource,
    T,
    c_array,
    choice,
    decode,
    encode,
    in_32_bits,
    interruptibly,
    lib,
    switch,
)

ModelSource = Union[Path, Bytes]
Shapes = Mapping[str, Sequence[int]]
log = logging.getLogger("foveal")


class LoadOptions(TypedDict, total=False):
    """The keywords of Model, Detector and Classifier. They mean what the command's flags do."""

    device: str
    """"auto", "cpu", "cuda" or "cuda:N": where every operation runs."""
    precision: Literal["auto", "fp32", "fp16", "bf16"]
    batch: int
    shapes: Shapes
    """For inputs with dynamic extents besides the batch."""
    threads: int
    tune: bool
    """False takes the cost model's GPU kernels without timing them."""
    wait: Literal["sleep", "spin"]
    cache_dir: Path
    keep_fp32: Sequence[str]
    """The nodes whose names match one of these patterns stay in FP32."""
    data_files: Mapping[str, Bytes]
    """For a model in bytes: its external data by location, or its .caffemodel."""
    progress: Callable[[str, int, int], object]
    """Gets (message, done, total), where a notice has a total of 0. By default they go to the logger "foveal"."""


def log_progress(message: str, done: int, total: int) -> None:
    if total:
        log.debug("%s (%d of %d)", message, done, total)
    else:
        log.warning("%s", message)


def refuse_unknown(options: Mapping[str, object], known: Any) -> None:
    for name in options.keys() - known.__annotations__.keys():
        raise TypeError(f"there is no option {name!r}; there are {', '.join(known.__annotations__)}")


def input_shapes(shapes: Shapes) -> tuple[Any, int]:
    entries = [abi.InputShape(encode(name), c_array(abi.i64, shape), len(shape)) for name, shape in shapes.items()]
    return c_array(abi.InputShape, entries), len(entries)


def texts(items: Sequence[Path]) -> tuple[Any, int]:
    encoded = [encode(item) for item in ([items] if isinstance(items, str) else items)]
    return c_array(abi.text, encoded), len(encoded)


def load_options(options: LoadOptions) -> Any:
    raw = abi.new(
        abi.LoadOptions,
        device=encode(str(options.get("device", "auto"))),
        precision=choice(abi.PRECISIONS, options.get("precision", "auto"), "precision"),
        batch=in_32_bits(options.get("batch", 0), "batch"),
        threads=in_32_bits(options.get("threads", 0), "threads"),
        tune=switch(options.get("tune", True), "tune"),
        wait=choice(abi.WAITS, options.get("wait", "sleep"), "wait"),
        cache_dir=encode(options.get("cache_dir", "")),
    )
    raw.shapes, raw.shape_count = input_shapes(options.get("shapes", {}))
    raw.keep_fp32, raw.keep_fp32_count = texts(options.get("keep_fp32", ()))
    contents = {encode(name): bytes(data) for name, data in options.get("data_files", {}).items()}
    raw.data_files = c_array(abi.DataFile, [abi.DataFile(name, data, len(data)) for name, data in contents.items()])
    raw.data_file_count = len(contents)
    return raw


class Loaded(Resource):
    """Something that is compiled and warm on its device. Threads may share it."""

    _kind: ClassVar[str]
    """The prefix of its functions in the C API."""
    device: str
    """"cpu" or "cuda:N": where every operation runs."""
    precision: str

    def _load(self, source: ModelSource, options: LoadOptions, *task_options: Any) -> None:
        raw, report = load_options(options), options.get("progress", log_progress)
        handle = Handle(self._function("destroy"))
        # Shapes that compile later report too.
        raw.progress = handle.keep = abi.Progress(lambda _, message, done, total: report(decode(message), done, total))
        where: tuple[Any, ...]
        if isinstance(source, BYTES):
            contents = bytes(source)
            load, where = self._function("load_bytes"), (contents, len(contents))
        else:
            load, where = self._function("load"), (encode(source),)
        interruptibly(lambda: load(*where, *map(c.byref, (raw, *task_options, handle))))
        self._owned = handle
        self._idle: list[Any] = []
        self.device = decode(self._function("device")(handle))
        self.precision = abi.PRECISIONS[self._function("precision")(handle)]

    def close(self) -> None:
        super().close()
        self._idle.clear()

    def _borrow(self, kind: Callable[[Any], T]) -> T:
        """A context for one call. It is given back only if that goes well."""
        self._require_usable()
        try:
            context: T = self._idle.pop()
        except IndexError:
            context = kind(self)
        return context

    def _give_back(self, context: Resource) -> None:
        if self._owned is not None:
            self._idle.append(context)

    def _function(self, name: str) -> Any:
        return getattr(lib, f"{self._kind}_{name}")

    def __repr__(self) -> str:
        return f"<foveal.{type(self).__name__} on {self.device} in {self.precision}>"
