"""`foveal-ray images`, and its callable in a user's own dataset, on two nodes."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from scaling import (
    ONE_CORE_EACH,
    PATIENCE,
    ROOT,
    as_stored,
    environment,
    parsed,
    pid_of,
    raylet_of,
    single_process,
    without_nulls,
    without_workers,
)

pytestmark = pytest.mark.slow
FEW = "--max-det", "2"


def rows_in(folder):
    import pyarrow.parquet

    return without_workers(without_nulls(pyarrow.parquet.read_table(folder)))


def link_many(photos, count):
    Path("many").mkdir()
    for number in range(count):
        os.link(photos[number % len(photos)], f"many/{number:05}.png")


def latest_rows():
    """Of a job in JSON lines that is under way."""
    try:
        with open("out/.partial", "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - 20_000, 0))
            return parsed(file.read().decode().partition("\n")[2])
    except FileNotFoundError:
        return []


def written():
    return parsed("".join(path.read_text() for path in sorted(Path("out").glob("part-*.jsonl"))))


def test_rows_equal_the_single_processes(on_cluster, bad_photos):
    onnx.save(onnx.load("toy.onnx"), "split.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    Path("labels.txt").write_text("0,cat\n1,dog\n2,bird\n")
    Path("list.txt").write_text("photos/4.png\ngone.jpg\n")
    flags = "--labels", "labels.txt", "--classes", "dog,2", "--iou", "0.5"
    run = on_cluster("images", "split.onnx", "photos", "list.txt", "--output", "out", *flags).finish(1)
    expected = parsed(single_process("detect", "split.onnx", "photos", "photos/4.png", "gone.jpg", *flags))
    assert rows_in("out") == as_stored(expected) and "dog" in str(expected)
    assert "out: 10 rows, 3 of them with an error" in run.stderr and "so the workers use the CPU" in run.stderr
    assert Path("out/_SUCCESS").exists()


def test_a_killed_worker_loses_and_repeats_no_image(cluster, on_cluster, photos):
    link_many(photos, 6000)
    expected = parsed(single_process("detect", "toy.onnx", "many", *FEW))
    run = on_cluster("images", "toy.onnx", "many", "--output", "out", "--format", "jsonl", *FEW, *ONE_CORE_EACH)
    run.until(lambda: "starting" in run.stderr, "it starts")
    Path("toy.onnx").unlink()  # no worker can read it

    first = run.until(latest_rows, "there are rows")[0]
    os.kill(pid_of(first), signal.SIGKILL)
    assert not Path("out/_SUCCESS").exists()
    # Ray Data may hand the dead worker's group to another, or fail so that the job starts again. Both must be exact.
    run.finish()
    rows = written()
    assert pid_of(first) not in map(pid_of, rows[-1000:])  # it died with work left
    assert without_workers(rows) == expected


def test_a_lost_node_loses_and_repeats_no_image(cluster, on_cluster, photos):
    link_many(photos, 8000)
    run = on_cluster("images", "toy.onnx", "many", "--output", "out", "--format", "jsonl", *FEW, *ONE_CORE_EACH)
    lost = run.until(
        lambda: next((row for row in latest_rows() if raylet_of(row) == cluster.second), None),
        "the second node gives rows",
    )
    cluster.remove_node(cluster.second)
    try:
        run.finish()
    finally:
        cluster.second = cluster.add_node()
    rows = written()
    assert pid_of(lost) not in map(pid_of, rows[-1000:])  # it died with work left
    assert without_workers(rows) == parsed(single_process("detect", "toy.onnx", "many", *FEW))
    assert "a worker was lost" in run.stderr


def test_an_interrupted_job_is_resumed(on_cluster, photos):
    link_many(photos, 4000)
    words = "images", "toy.onnx", "many", "--output", "out", "--format", "jsonl", "--shared", *FEW, *ONE_CORE_EACH
    run = on_cluster(*words)
    run.until(latest_rows, "there are rows")
    run.process.terminate()
    run.finish(128 + signal.SIGTERM)
    assert 0 < len(written()) < 4000 and f"stopped after {len(written())} images" in run.stderr
    assert not Path("out/_SUCCESS").exists()

    on_cluster(*words, "--resume").finish()
    assert without_workers(written()) == parsed(single_process("detect", "toy.onnx", "many", *FEW))


def test_the_callable_in_a_dataset_of_ones_own(cluster, photos):
    """As the manual has it, but on the CPU."""
    photos[2].write_bytes(b"not a picture")
    Path("toy.onnx").rename("yolov8n.onnx")
    [snippet] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/scaling.md").read_text(encoding="utf-8"), re.DOTALL)
    snippet = re.sub(r'"(photos|results)"', r"os.path.abspath(\g<0>)", snippet.replace("num_gpus=1", "num_gpus=0"))
    start = "import os, foveal.ray._cluster; foveal.ray._cluster.confine_ray(is_local=False)\n"
    variables = environment(RAY_ADDRESS=cluster.address, **cluster.variables)
    done = subprocess.run([sys.executable, "-c", start + snippet], env=variables, capture_output=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr.decode()
    expected = parsed(single_process("detect", "yolov8n.onnx", photos[0].parent, "--conf", "0.4"))
    assert sorted(rows_in("results"), key=lambda row: row["source"]) == as_stored(expected)
