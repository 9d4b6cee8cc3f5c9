"""A file that is no model is told for what it is, with what to do, by path and from memory."""

import gzip
import io
import json
import pickle
import struct
import zipfile

import library
import onnx
import pytest
from reference.caffe_nets import conv, field, header, seeded
from text_models import noise, parse

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"5e" * 32 + b"\nsize 12823637\n"
PAGE = b'\n\n\n<!DOCTYPE html>\n<html lang="en"><head><title>yolov8n.onnx</title></head></html>\n'
ENGINE = b"ftrt" + bytes(20) + bytes([10, 3, 0, 30]) + bytes(range(200))
NET = header(1, 3, 4, 4) + conv("c", "data", 2, 3)


def checkpoint():
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as archive:
        archive.writestr("best/data.pkl", pickle.dumps({"epoch": 3}, 2))
    return contents.getvalue()


def after_json(form, value, rest):
    text = json.dumps(value).encode()
    return struct.pack(form, len(text)) + text + rest


def caffe2_operator(inputs, output, kind, argument):
    return field(
        2, b"".join(field(1, name) for name in inputs) + field(2, output) + field(4, kind) + field(5, argument)
    )


PREDICT_NET = caffe2_operator([b"data", b"w"], b"conv1", b"Conv", field(1, b"kernel") + field(3, 3))
TENSORFLOW_NODE = field(1, field(1, b"image") + field(2, b"Placeholder"))
FILES = {
    "pointer.onnx": (POINTER, "Git LFS pointer; fetch the model with `git lfs pull`"),
    "page.onnx": (PAGE, "web page; download the raw file"),
    "page_with_mark.onnx": (b"\xef\xbb\xbf<html><body>Sign in</body></html>", "web page"),
    "best.pt": (checkpoint(), "PyTorch checkpoint; export that to ONNX"),
    "old.pth": (pickle.dumps(0x1950A86A20F9469CFC6C, 2) + pickle.dumps(1001, 2), "PyTorch checkpoint; export it"),
    "plain.engine": (ENGINE, "TensorRT engine; give the ONNX file"),
    "older.trt": (b"ptrt" + ENGINE[4:], "TensorRT engine"),
    "ultralytics.engine": (after_json("<I", {"task": "detect"}, ENGINE), "TensorRT engine"),
    "predict_net.pb": (field(1, b"squeezenet") + PREDICT_NET + field(7, b"data") + field(8, b"prob"), "Caffe2 net; "),
    "init_net.pb": (caffe2_operator([], b"w", b"GivenTensorFill", field(1, b"shape") + field(6, 8)), "Caffe2 net"),
    "frozen_graph.pb": (TENSORFLOW_NODE, "TensorFlow model; convert it"),
    "saved_model.pb": (field(1, 1) + field(2, field(1, field(4, b"serve")) + field(2, TENSORFLOW_NODE)), "TensorFlow"),
    "net.tflite": (b"\x1c\0\0\0TFL3" + bytes(40), "TensorFlow Lite"),
    "net.safetensors": (after_json("<Q", {"w": {"dtype": "F32"}}, bytes(8)), "safetensors"),
    "net.xml": (b'<?xml version="1.0"?>\n<net name="m" version="11"></net>', "OpenVINO"),
    "net.tar.gz": (gzip.compress(bytes(99)), "unpack it"),
    "weights.bin": (field(1, b"net") + seeded(NET), "Caffe model; name it NAME.caffemodel"),
    "old_weights.bin": (field(2, field(4, b"conv1") + field(5, 4)), "Caffe model"),
    "bus.jpg": (b"\xff\xd8\xff\xe0\0\x10JFIF", "picture; give the model first"),
    "notes.txt": (b"weights are in the mail", "not an ONNX model; export the network to ONNX"),
}


def refusal(source, **options):
    with pytest.raises(library.Error) as error:
        library.Model(source, "cpu", **options)
    return str(error.value)


@pytest.mark.parametrize("name", FILES)
def test_what_it_is_and_what_to_do(tmp_path, name):
    contents, words = FILES[name]
    (tmp_path / name).write_bytes(contents)
    by_path = refusal(tmp_path / name)
    assert by_path.startswith(f"{tmp_path / name}: not an ONNX model") and words in by_path
    assert words in refusal(contents)


def test_a_prototxt_in_utf16():
    assert "in UTF-16; save it" in refusal(NET.encode("utf-16"), data_files={"net.caffemodel": seeded(NET)})


@pytest.mark.parametrize(("contents", "words"), [(POINTER, "is a Git LFS pointer"), (PAGE, "is a web page")])
def test_a_failed_download_beside_a_model(tmp_path, contents, words):
    assert f"the .caffemodel {words}" in refusal(NET.encode(), data_files={"net.caffemodel": contents})
    assert f"the .prototxt {words}" in refusal(contents, data_files={"net.caffemodel": seeded(NET)})

    model = parse("(float[99] x) => (float[99] y) { y = Add(x, w) }", w=noise(99))
    onnx.save(model, tmp_path / "net.onnx", save_as_external_data=True, location="net.data", size_threshold=0)
    (tmp_path / "net.data").write_bytes(contents)
    assert f"the data file 'net.data' {words}" in refusal(tmp_path / "net.onnx")
