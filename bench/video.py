"""Times video, cameras and folders from packets to results, and prints each figure with its target as Markdown.

The rows on a GPU are `usual` (OpenCV and PyTorch, for comparison), `file`, `files`, `jpegs`, `camera` and `cameras`.
`cpu` needs no GPU. It takes ffmpeg, and MediaMTX for the cameras.
"""

import argparse
import importlib
import json
import math
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import measure
from compare import Figure, logged, print_table
from watch import Stretch, watch

DATA = measure.YARDSTICK.parent / "data"
# Files are made long enough for decoders well beyond the fastest that are known.
MOST_FRAMES_PER_SECOND = 1200
MOST_IMAGES_PER_SECOND = 10_000
SETTLE_SECONDS = 1.5


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.flags = ["--tune", options.tune, *(["--batch", options.batch] if options.batch else [])]

    def watch(self, sources: list[Any], seconds: float, settle: float = SETTLE_SECONDS, on: str = "") -> Stretch:
        return watch([self.options.model, *sources, *self.flags], settle, seconds, on or self.options.device)

    def ffmpeg(self, *arguments: object) -> str:
        return measure.output_of("ffmpeg", "-nostdin", "-v", "error", *arguments)

    def decode(self, *sink: object) -> int:
        """Returns the number of frames."""
        progress = self.ffmpeg("-i", self.options.video, "-progress", "pipe:1", *sink)
        return int(progress.rpartition("frame=")[2].split()[0])

    def long_video(self) -> Path:
        path = self.folder / "long.mp4"
        if not path.is_file():
            wanted = (self.options.seconds + 2 * SETTLE_SECONDS) * MOST_FRAMES_PER_SECOND
            repeats = math.ceil(wanted / self.decode("-c", "copy", "-f", "null", "-"))
            self.ffmpeg("-stream_loop", repeats, "-i", self.options.video, "-c", "copy", path)
        return path

    def rtsp_server(self) -> Any:
        sys.path.append(str(measure.ROOT / "tests"))
        cameras = importlib.import_module("cameras")
        if not cameras.MEDIAMTX:
            raise SystemExit("MediaMTX is not installed: scripts/test takes it from conda-forge")
        return cameras.RtspServer(self.folder)

    def usual(self) -> list[Figure]:
        printed = measure.yardstick("usual_pipeline.py", self.options.model, self.options.video)
        report = logged("usual", json.loads(printed.splitlines()[-1]))
        return [
            Figure("the usual pipeline, frames/s", report["fps"]),
            Figure("the usual pipeline, CPU ms per frame", report["cpu_ms_per_frame"]),
        ]

    def file(self) -> list[Figure]:
        seen = self.watch([self.long_video()], self.options.seconds)
        return [
            Figure("one file, frames/s", seen.per_second, at_least=550),
            Figure("one file, CPU ms per frame", seen.cpu_ms, at_most=0.5),
        ]

    def files(self) -> list[Figure]:
        seen = self.watch([self.long_video()] * 14, self.options.seconds, settle=2 * SETTLE_SECONDS)
        return [
            Figure("14 files, frames/s", seen.per_second, at_least=4000),
            Figure("14 files, CPU ms per frame", seen.cpu_ms),
        ]

    def jpegs(self) -> list[Figure]:
        cv2 = importlib.import_module("cv2")
        video, photos = cv2.VideoCapture(str(self.options.video)), self.folder / "photos"
        frames: list[Path] = []
        while len(frames) < 100 and (frame := video.read()[1]) is not None:
            frames.append(self.folder / f"{len(frames)}.jpg")
            cv2.imwrite(str(frames[-1]), frame, [cv2.IMWRITE_JPEG_QUALITY, 90])
        photos.mkdir()
        for i in range(int((self.options.seconds + SETTLE_SECONDS) * MOST_IMAGES_PER_SECOND)):
            (photos / f"{i:06}.jpg").hardlink_to(frames[i % len(frames)])
        seen = self.watch([photos], self.options.seconds)
        return [
            Figure("JPEGs, images/s", seen.per_second, at_least=4000),
            Figure("JPEGs, CPU ms per image", seen.cpu_ms, at_most=0.4),
        ]

    def camera(self) -> list[Figure]:
        with self.rtsp_server() as server:
            url = server.publish("camera", self.options.video)
            seen = self.watch([url], self.options.seconds)
            flags = url, "--pixels", "--device", self.options.device, *self.flags
            pixels = logged("pixels", measure.foveal(self.options.model, self.options.seconds, *flags))
        return [
            Figure("one stream, frames/s", seen.per_second),
            Figure("one stream, % of a core", 100 * seen.cores, at_most=5),
            Figure("one stream, p99 ms", seen.p99_ms),
            Figure("one stream with its pixels, % of a core", pixels["cpu_ms"] * pixels["per_second"] / 10, at_most=12),
        ]

    def cameras(self) -> list[Figure]:
        count = self.options.streams
        with self.rtsp_server() as server:
            urls = [server.publish(f"camera{i}", self.options.video) for i in range(count)]
            seen = self.watch(urls, self.options.live_seconds, settle=self.options.connect_seconds)
        frames = seen.by_source()
        slowest = min(map(len, frames)) / seen.seconds if len(frames) == count else 0
        early, late = (megabytes / count for megabytes in seen.gpu_megabytes)
        name = f"{count} streams"
        return [
            Figure(f"{name}, frames/s of the slowest", slowest, at_least=29),
            Figure(f"{name}, dropped", seen.dropped(frame_rate=30), at_most=0),
            Figure(f"{name}, cores", seen.cores, at_most=2),
            Figure(f"{name}, p99 ms from packet to result", seen.p99_ms, at_most=50),
            Figure(f"{name}, GPU MB per stream, with the model's share", late, at_most=100),
            Figure(f"{name}, GPU MB gained per stream", late - early, at_most=3),
        ]

    def cpu(self) -> list[Figure]:
        # Taking turns spreads a noisy machine's slow spells over all three, and each round has its own ratio.
        decoding, network, pipeline = [], [], []
        for _ in range(self.options.rounds):
            started = time.monotonic()
            decoding.append(self.decode("-f", "null", "-") / (time.monotonic() - started))
            network.append(measure.foveal(self.options.model, self.options.seconds, "--device=cpu")["per_second"])
            pipeline.append(self.watch([self.long_video()], self.options.seconds, on="cpu").per_second)
        decoded, inferred, reached = map(statistics.median, (decoding, network, pipeline))
        shares = [own / min(alone) for own, *alone in zip(pipeline, decoding, network, strict=True)]
        logged("shares", {"rounds": [round(share, 2) for share in shares]})
        return [
            Figure("CPU: decoding alone, frames/s", decoded),
            Figure("CPU: the network alone, frames/s", inferred),
            Figure("CPU: the pipeline, frames/s", reached),
            Figure("CPU: the pipeline / the slower of them", statistics.median(shares), at_least=0.9),
        ]


ROWS: dict[str, Callable[[Bench], list[Figure]]] = {
    row.__name__: row
    for row in (Bench.usual, Bench.file, Bench.files, Bench.jpegs, Bench.camera, Bench.cameras, Bench.cpu)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="all that this machine can run, unless given")
    parser.add_argument("--model", type=Path, default=DATA / "models/yolov8n.onnx", help="a detector")
    parser.add_argument("--video", type=Path, default=DATA / "video/street_1080p.mp4", help="at 30 frames/s")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="the targets are for cuda")
    parser.add_argument("--seconds", type=float, default=5, help="of each measurement but `cameras`")
    parser.add_argument("--live-seconds", type=float, default=60, help="of `cameras`")
    parser.add_argument("--connect-seconds", type=float, default=8, help="that `cameras` get to connect")
    parser.add_argument("--rounds", type=int, default=3, help="of `cpu`; a shared host needs many")
    parser.add_argument("--streams", type=int, default=64, help="of `cameras`")
    parser.add_argument("--batch", type=int, help="in place of foveal's choice")
    parser.add_argument("--tune", choices=["on", "off"], default="on", help="off loads sooner")
    options = parser.parse_args()
    rows = options.rows or ([row for row in ROWS if row != "cpu"] if shutil.which("nvidia-smi") else ["cpu"])
    if unknown := set(rows) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()}; choose from {', '.join(ROWS)}")

    figures, failures = [], []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        for row in rows:
            try:
                own = ROWS[row](bench)
                figures += own
                logged(row, {figure.name: round(figure.value, 3) for figure in own})
            except SystemExit as failure:  # the other rows are still worth having
                failures.append(f"{row}: {failure}")
    if figures:
        print_table(options.video.name, {options.model.stem: figures})
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
