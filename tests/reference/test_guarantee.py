"""The device that was asked for does all the work, or nothing is done and the error says why."""

import json

import pytest
from onnx import helper
from small_model import SmallModel, save_graph


def refused(foveal, model, device, **environment):
    done = foveal(
        *model.arguments(), "--device", device, "--cache-dir", model.folder / "cache", status=3, **environment
    )
    assert done.stdout == ""
    assert not (model.folder / "out" / "0.npy").exists()
    return done.stderr


def test_cuda_without_a_gpu(foveal, no_gpu, tmp_path):
    message = refused(foveal, SmallModel(tmp_path), "cuda")
    assert "NVIDIA" in message
    assert "cpu" in message, "no remedy is named"


def test_detect_prints_no_result_without_a_visible_gpu(foveal, shared):
    sources = shared / "data/models/yolox_nano.onnx", shared / "data/images/bus.jpg"
    assert foveal("detect", *sources, "--json", "--device", "cuda", status=3, CUDA_VISIBLE_DEVICES="").stdout == ""


def test_auto_says_that_it_took_the_cpu(foveal, no_gpu, tmp_path):
    assert "cpu" in foveal(*SmallModel(tmp_path).arguments()).stderr.lower()


def test_cuda_with_the_gpu_hidden(foveal, gpu, tmp_path):
    assert "CUDA_VISIBLE_DEVICES" in refused(foveal, SmallModel(tmp_path), "cuda", CUDA_VISIBLE_DEVICES="")


def test_cuda_beyond_the_last_gpu(foveal, gpu, tmp_path):
    assert "99" in refused(foveal, SmallModel(tmp_path), "cuda:99")


@pytest.mark.parametrize("choice", ["cuda", "auto"])
def test_cuda_without_nvrtc(foveal, gpu, tmp_path, choice):
    message = refused(foveal, SmallModel(tmp_path), choice, FOVEAL_NVRTC=tmp_path / "absent.so")
    assert "NVRTC" in message
    assert "absent.so" in message


def test_one_error_lists_every_unsupported_operator(foveal, tmp_path, device):
    model = SmallModel(tmp_path)
    nodes = [
        helper.make_node("Det", ["x"], ["a"], "first"),
        helper.make_node("Relu", ["a"], ["b"], "supported"),
        helper.make_node("StringNormalizer", ["b"], ["y"], "second"),
    ]
    save_graph(model.path, nodes)
    done = foveal(*model.arguments(), "--device", device, status=1)
    assert done.stdout == ""
    assert all(word in done.stderr for word in ("Det", "first", "StringNormalizer", "second")), done.stderr
    assert "Relu" not in done.stderr


def test_fp16_is_the_default_on_cuda(foveal, gpu, tmp_path):
    result = json.loads(foveal("bench", SmallModel(tmp_path).path, "--json", "--tune", "off").stdout)
    assert (result["device"], result["precision"]) == ("cuda:0", "fp16")
