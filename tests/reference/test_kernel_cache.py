"""The disk cache may save time, and may change nothing else."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from small_model import SmallModel


def entries(cache):
    """Each file with its inode. Entries are published by rename, so a rewritten one has another."""
    return {path: path.stat().st_ino for path in cache.rglob("*") if path.is_file() and path.stat().st_size}


@pytest.mark.parametrize("external", [False, True], ids=["inside", "external"])
def test_a_changed_weight_changes_the_output(foveal, tmp_path, device, external):
    model = SmallModel(tmp_path)
    options = "--device", device, "--cache-dir", tmp_path / "cache", "--tune", "off"
    model.save(external)
    model.check(foveal, *options)
    files = {path: path.stat() for path in (model.path, *tmp_path.glob("weights.bin"))}

    model.weights[0, 3, 5] += 1
    model.save(external)
    for path, before in files.items():
        assert path.stat().st_size == before.st_size
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    model.check(foveal, *options)


def test_cuda_cache_is_hit_after_a_move_and_rebuilt_after_damage(foveal, gpu, tmp_path):
    model, cache = SmallModel(tmp_path), tmp_path / "cache"
    options = "--device", "cuda", "--cache-dir", cache
    model.check(foveal, *options)
    written = entries(cache)
    assert len(written) >= 4

    model.path = shutil.move(model.path, tmp_path / "moved.onnx")
    model.check(foveal, *options)
    assert entries(cache) == written

    damages = [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-1] + bytes([data[-1] ^ 1]),
        lambda data: b"another format" + data[14:],
    ]
    for index, path in enumerate(written):
        path.write_bytes(damages[index % 4](path.read_bytes()))
    model.check(foveal, *options)
    rebuilt = entries(cache)
    assert rebuilt != written
    model.check(foveal, *options)
    assert entries(cache) == rebuilt


def test_two_processes_fill_one_cuda_cache(foveal, gpu, tmp_path):
    model = SmallModel(tmp_path)
    options = "--device", "cuda", "--cache-dir", tmp_path / "cache", "--tune", "off"
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda output: model.check(foveal, *options, output=output), ["a", "b"]))
    written = entries(tmp_path / "cache")
    model.check(foveal, *options)
    assert entries(tmp_path / "cache") == written


def test_a_cache_that_cannot_be_written(foveal, tmp_path, device):
    model = SmallModel(tmp_path)
    # Below a file, since permissions do not stop root.
    model.check(foveal, "--device", device, "--cache-dir", model.path / "cache", "--tune", "off")
