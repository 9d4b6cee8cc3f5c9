"""How a call grows with its candidate boxes: at a usual number, and at ten times that."""

import argparse
import itertools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import growth
import measure
import numpy as np
from numpy.typing import NDArray

sys.path.append(str(measure.ROOT / "bindings" / "python"))
import foveal

FAMILIES = {"upright": "yolov8", "rotated": "yolov8-obb"}
BOXES_PER_OBJECT = 5
PICTURES = [np.full((32, 32, 3), grey, np.uint8) for grey in range(5, 256, 10)]


def crowds(boxes: int, random: np.random.Generator) -> NDArray[np.float64]:
    """Ever more boxes round 200 objects, as a lower score gives. Rows: x, y, width, height and angle."""
    objects = np.stack(np.meshgrid(np.arange(20), np.arange(10))).reshape(2, -1) * 50.0
    centres = objects[:, random.integers(200, size=boxes)] + random.uniform(0, 2, (2, boxes))
    return np.concatenate([centres, np.full((2, boxes), 40), np.zeros((1, boxes))])


def field(boxes: int, random: np.random.Generator) -> NDArray[np.float64]:
    """Ever more objects of 10 to 160 pixels, as a larger aerial picture has."""
    count = max(boxes // BOXES_PER_OBJECT, 1)
    sizes = 14 * 8 ** random.random(count) * random.uniform(0.7, 1.4, (2, count))
    centres = random.uniform(0, 80 * count**0.5, (2, count))
    objects = np.concatenate([centres, sizes, random.uniform(0, 1.5, (1, count))])
    chosen = objects[:, random.permutation(boxes) % count]
    chosen[:4] += np.tile(chosen[2:4], (2, 1)) * random.normal(0, 0.03, (4, boxes))
    return chosen


def save_detector(path: Path, boxes: NDArray[np.float64], rotated: bool) -> Path:
    """Every box is a candidate, and the network does next to nothing.

    The scores follow the picture's brightness, as a processor would learn a small scene's branches by heart.
    """
    count = boxes.shape[1]
    weights = {"boxes": boxes[:4], "seeds": np.random.default_rng(1).uniform(0, 100, (1, count)), "angles": boxes[4:]}
    fields = "boxes, scores, angles" if rotated else "boxes, scores"
    text = f"""(float[1, 3, 32, 32] images) => (float[1, {5 + rotated}, {count}] y) {{
        peak = ReduceMax<keepdims = 0>(images)  mixed = Mul(seeds, peak)  whole = Floor(mixed)  part = Sub(mixed, whole)
        scores = Sigmoid(part)  y = Concat<axis = 1>({fields}) }}"""
    return growth.save(path, text, {name: rows[None].astype(np.float32) for name, rows in weights.items()})


def microseconds(detector: foveal.Detector) -> float:
    """The median over the pictures."""
    times = []
    for picture in PICTURES:
        start = time.perf_counter()
        found = detector.detect(picture)
        times.append((time.perf_counter() - start) * 1e6)
        if found.truncated or not found:
            raise measure.Failure("NMS did not try every candidate")
    return statistics.median(times)


def load(
    folder: Path, scene: Callable[[int, np.random.Generator], NDArray[np.float64]], kind: str, count: int, device: str
) -> tuple[foveal.Detector, float]:
    """With the peak MiB of a process that runs it."""
    model = save_detector(folder / "boxes.onnx", scene(count, np.random.default_rng(0)), kind == "rotated")
    room = max(count // 2, 300) if scene is field else 300  # so that no limit ends the search early
    flags = "--family", FAMILIES[kind], "--max-det", room, "--device", device, "--precision", "fp32", "--tune", "off"
    cv2.imwrite(str(folder / "grey.png"), PICTURES[0])
    peak = measure.foveal(model, 0.01, folder / "grey.png", *flags, "--threads", 1)["memory"]["resident_peak_bytes"]
    detector = foveal.Detector(
        model, family=FAMILIES[kind], max_detections=room, device=device, precision="fp32", tune=False, threads=1
    )
    return detector, peak / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--boxes", type=int, nargs="+", default=[100, 840, 3000], help="up to 3,000")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()

    table = [["", "Microseconds", "Times", "Peak MiB"]]
    with tempfile.TemporaryDirectory() as folder:
        for scene, kind, usual in itertools.product([crowds, field], FAMILIES, options.boxes):
            sizes = [load(Path(folder), scene, kind, count, options.device) for count in (usual, 10 * usual)]
            rounds = [[microseconds(detector) for detector, _ in sizes] for _ in range(options.rounds)]
            times = [statistics.median(column) for column in zip(*rounds, strict=True)]
            peaks = growth.cells([peak for _, peak in sizes])[0]
            table.append([f"{scene.__name__}, {kind}, {usual:,}", *growth.cells(times), peaks])
    measure.print_table(table)


if __name__ == "__main__":
    main()
