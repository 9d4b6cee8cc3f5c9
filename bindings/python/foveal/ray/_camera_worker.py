"""An actor with one pipeline, which decodes its cameras where they are inferred. Only lines of JSON leave it."""

from __future__ import annotations

import ctypes as c
import math
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .. import _abi as abi
from .._library import Handle, decode, encode, lib
from ..errors import Error, SourceError
from ._engine import Engine, LoadNotices, named_for_worker

GATHER_SECONDS = 0.05
IDLE_SECONDS = 0.5
RETRY_SECONDS = 3


class Reached(NamedTuple):
    """A camera's last frame that has a line."""

    frame: int
    time: float
    live: bool


class Order(NamedTuple):
    """To read a camera. The rest is for one that another worker had."""

    camera: int
    name: str
    address: str
    reached: Reached | None
    silent_seconds: float
    reason: str


@dataclass
class News:
    lines: list[bytes] = field(default_factory=list)
    reached: dict[int, Reached] = field(default_factory=dict)
    ended: list[int] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


class Feed:
    def __init__(self, order: Order) -> None:
        self.order, self.name = order, encode(order.name)
        self.silent_since = time.monotonic() - order.silent_seconds  # the nodes' clocks need not agree
        self.time_offset: float | None = None
        before = order.reached
        # A live source goes on from its last number, as after a reconnection. A file starts again, and is caught up.
        self.frame_offset = before.frame + 1 if before and before.live else 0
        self.first_frame = before.frame + 1 if before else 0
        self.was_refused = False


class CameraWorker:
    def load(self, model: Any, options: dict[str, Any], pipeline_options: dict[str, Any]) -> News | Error:
        self._feeds: dict[int, Feed] = {}  # by their numbers in the pipeline
        self._retries: dict[Feed, float] = {}  # and when each is due
        self._reconnects = pipeline_options.get("reconnect", True)
        notices = LoadNotices()
        try:
            self._engine = Engine(model, progress=notices, **options)
            self._pipeline = self._engine.stream(pipeline_options)
        except Error as error:
            return named_for_worker(error)
        return News(notices=notices.take())

    def exchange(self, orders: list[Order], taken_away: list[int]) -> News:
        """Gives what came since the last call. No camera that is taken away has any more lines."""
        for source, feed in list(self._feeds.items()):
            if feed.order.camera in taken_away:
                self._pipeline.remove(source)
                del self._feeds[source]
        news, end = News(), time.monotonic() + IDLE_SECONDS
        self._retries = {feed: due for feed, due in self._retries.items() if feed.order.camera not in taken_away}
        for feed in [*map(Feed, orders), *(feed for feed, due in self._retries.items() if due <= time.monotonic())]:
            self._retries.pop(feed, None)
            try:
                self._feeds[self._pipeline.add(feed.order.address)] = feed
            except SourceError as error:
                self._fail(news, str(error), source=feed.order.name)
                news.ended.append(feed.order.camera)

        while (left := end - time.monotonic()) > 0:
            event = Handle(lib.event_destroy)
            lib.pipeline_next(self._pipeline._handle, math.ceil(left * 1000), c.byref(event))
            if not event:
                break
            info = abi.EventInfo.from_address(lib.event_describe(event))
            if abi.EVENTS[info.kind] == "finished":
                time.sleep(min(left, GATHER_SECONDS) if news.ended else left)
                break
            if info.source in self._feeds:
                self._take(abi.EventInfo.from_buffer_copy(info), news)
                end = min(end, time.monotonic() + GATHER_SECONDS)
        return news

    def _take(self, info: Any, news: News) -> None:
        feed, kind = self._feeds[info.source], abi.EVENTS[info.kind]
        name, frame = feed.order.name, info.index + feed.frame_offset
        # To this pipeline the camera is new, so it gives up on a refusal that the last one would have sat out.
        awaits_return = self._reconnects and feed.frame_offset > 0 and feed.time_offset is None
        if kind == "ended" and awaits_return:
            self._retries[self._feeds.pop(info.source)] = time.monotonic() + RETRY_SECONDS
        elif kind == "failure" and info.index < 0 and awaits_return:
            if not feed.was_refused:
                news.notices.append(f"{decode(info.message)}; trying again until it answers")
            feed.was_refused = True
        elif kind == "ended":
            news.ended.append(self._feeds.pop(info.source).order.camera)
        elif kind == "notice":
            message = decode(info.message)
            news.notices.append(message if name in message else f"{name}: {message}")
        elif info.index >= 0 and frame < feed.first_frame:
            pass
        elif kind == "failure":
            self._fail(news, decode(info.message), source=name, **({"frame": frame} if info.index >= 0 else {}))
        else:
            if feed.time_offset is None:
                feed.time_offset = self._bridge(feed, info.time, news)
            info.name, info.index, info.time = feed.name, frame, info.time + feed.time_offset
            news.lines.append(self._engine.result_line(info))
            news.reached[feed.order.camera] = Reached(frame, info.time, bool(info.live))

    def _fail(self, news: News, message: str, **place: object) -> None:
        news.errors.append(message)
        news.lines.append(self._engine.line_of(**place, error=message))

    def _bridge(self, feed: Feed, first_time: float, news: News) -> float:
        """Reports a live source's gap, and gives what to add to its times so that they go on across it."""
        before = feed.order.reached
        if before is None or not before.live:
            return 0
        seconds = round(time.monotonic() - feed.silent_since, 3)
        gap = {"after_frame": before.frame, "seconds": seconds, "reason": feed.order.reason}
        news.lines.append(self._engine.line_of(source=feed.order.name, gap=gap))
        news.notices.append(f"{feed.order.name}: resumed on {self._engine.worker} after a gap of {seconds:.1f} s")
        return before.time + seconds - first_time
