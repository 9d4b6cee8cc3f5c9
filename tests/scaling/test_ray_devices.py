"""Each command with the trained yolov8n, on a Ray of its own and a real device, against the single process."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from scaling import parsed, single_process, without_workers
from serve_client import Client

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("with_ray")]


@pytest.fixture
def model(shared):
    """Without tuning, each process has the same kernels and so the same digits."""
    return shared / "data/models/yolov8n.onnx", "--tune", "off", "--batch", "4"


@pytest.fixture
def coco(shared):
    return sorted((shared / "data/coco64").rglob("*.jpg"))[:10]


@pytest.fixture
def check(model, device):
    def compare(rows, *sources):
        assert without_workers(rows) == parsed(single_process("detect", *model, *sources, device=device))
        assert {row["device"] for row in rows} == {"cuda:0" if device == "cuda" else "cpu"}
        assert sum(len(row["detections"]) for row in rows) >= len(rows)

    return compare


@pytest.fixture
def on_device(start, model, device):
    """A GPU is taken without being asked for."""
    flags = ("--device", "cpu", "--workers", 1) if device == "cpu" else ("--workers", 1)
    return lambda command, *words: start(command, model[0], *words, *model[1:], *flags)


def test_images(on_device, check, coco):
    on_device("images", *coco, "--output", "out", "--format", "jsonl").finish()
    check(parsed(Path("out/part-000000.jsonl").read_text()), *coco, "--decode", "cpu")


def test_cameras(on_device, check, shared, device):
    video = shared / "data/video/street_1080p.mp4", "--decode", "gpu" if device == "cuda" else "cpu"
    check(on_device("cameras", *video).finish().results, *video)


def test_serve(on_device, check, coco):
    client = Client()
    run = on_device("serve", "--port", client.port)
    run.until(lambda: "ready at" in run.stderr, "it is ready")
    with ThreadPoolExecutor(len(coco)) as pool:
        rows = [json.loads(response.text) for response in pool.map(client.post, coco)]
    run.press_ctrl_c()
    run.finish()
    check(rows, *coco, "--decode", "cpu")
