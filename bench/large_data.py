"""How CPU time and memory grow with a folder, a dataset and a picture: at the usual size, and ten times that."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import measure
import numpy as np
import onnx
import onnx.parser

OBJECTS = 7  # to an image, as in COCO

# A process starts with its parent's peak of memory, so the parent must be small.
METER = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def save_detector(path: Path) -> None:
    """It finds the same objects in any picture, and takes next to no time."""
    rows = np.array([[[4 * i + 2, 16, 4, 8, 0.9 - i / 10] for i in range(OBJECTS)]], np.float32).transpose(0, 2, 1)
    graph = f"""(float[1, 3, 32, 32] images) => (float[1, 5, {OBJECTS}] y) {{
        peak = ReduceMax<keepdims = 0>(images)  small = Mul(peak, tiny)  y = Add(rows, small) }}"""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> net {graph}')
    for name, value in {"rows": rows, "tiny": np.array(1e-3, np.float32)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    onnx.helper.set_model_props(model, {"task": "detect", "names": "['thing']"})
    onnx.save(model, path)


def jpeg(width: int, height: int) -> bytes:
    coarse = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    return cv2.imencode(".jpg", cv2.resize(coarse, (width, height)))[1].tobytes()


def write_dataset(folder: Path, images: int) -> None:
    """In YOLO's format and in COCO's, whose outlines are as long as its own."""
    picture = jpeg(32, 32)
    lines = "".join(f"0 {(4 * i + 2) / 32} 0.5 0.125 0.25\n" for i in range(OBJECTS))
    for name, extension, data in ("images", "jpg", picture), ("labels", "txt", lines.encode()):
        (folder / name).mkdir(exist_ok=True)
        for number in range(images):
            (folder / name / f"{number}.{extension}").write_bytes(data)
    outline = json.dumps([[10.25, 20.75] * 25])
    annotations = ",".join(
        f'{{"segmentation": {outline}, "image_id": {number}, "category_id": 1, "bbox": [{4 * i}, 12, 4, 8]}}'
        for number in range(images)
        for i in range(OBJECTS)
    )
    listed = json.dumps([{"id": number, "file_name": f"{number}.jpg"} for number in range(images)])
    text = f'{{"images": {listed}, "annotations": [{annotations}], "categories": [{{"id": 1, "name": "thing"}}]}}'
    (folder / "coco.json").write_text(text)


def write_picture(folder: Path, megapixels: int) -> None:
    height = int((megapixels * 0.75e6) ** 0.5)
    (folder / "photo.jpg").write_bytes(jpeg(height * 4 // 3, height))


def cost_of(verb: str, model: Path, source: Path) -> list[float]:
    """CPU seconds and peak MiB."""
    words = verb, model, source, "--json", "--device", "cpu", "--threads", 1
    return [*map(float, measure.output_of(sys.executable, "-S", "-c", METER, measure.FOVEAL, *words).split())]


def rows(
    write: Callable[[Path, int], None], usual: int, cases: dict[str, tuple[str, str]], rounds: int
) -> Iterator[list[str]]:
    """Each case is a command, and what it is given below the folder."""
    with tempfile.TemporaryDirectory() as name:
        model = Path(name, "model.onnx")
        save_detector(model)
        folders = {size: Path(name, f"{size:09}") for size in (usual, 10 * usual)}
        for size, folder in folders.items():
            folder.mkdir()
            write(folder, size)
        for title, (verb, source) in cases.items():
            jobs = [partial(cost_of, verb, model, folder / source) for folder in folders.values()]
            (a, small), (b, large) = np.median(measure.in_turns(jobs, rounds), axis=1)
            sizes = f"{usual:,} / {10 * usual:,}"
            yield [title, sizes, f"{a:.2f} / {b:.2f}", f"{b / a:.1f}", f"{small:,.0f} / {large:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--images", type=int, default=5000, help="the usual number: COCO's validation set")
    parser.add_argument("--megapixels", type=int, default=12, help="the usual number: a phone's photo")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    datasets = {"A folder": ("detect", "images"), "YOLO data": ("eval", "."), "COCO data": ("eval", "coco.json")}
    table = [["", "Images or megapixels", "CPU seconds", "Times as long", "Peak MiB"]]
    table += rows(write_dataset, options.images, datasets, options.rounds)
    table += rows(write_picture, options.megapixels, {"A JPEG": ("detect", "photo.jpg")}, options.rounds)
    measure.print_table(table)


if __name__ == "__main__":
    main()
