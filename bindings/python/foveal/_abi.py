"""The declarations of include/foveal/c/*.h, without their prefix. A test holds them to the headers."""

from __future__ import annotations

import ctypes as c
from typing import Any

from . import errors

# The enumerations, each in the order of its values.
ERRORS = (
    errors.ModelError,
    errors.UsageError,
    errors.DeviceError,
    errors.SourceError,
    errors.NumericError,
    errors.OutOfMemoryError,
    errors.InternalError,
)
DTYPES = ("float32", "float16", "int64", "int32", "int8", "uint8", "bool")
MEMORIES = ("host", "pinned", "device")
PRECISIONS = ("auto", "fp32", "fp16", "bf16")
WAITS = ("sleep", "spin")
FORMATS = ("rgb", "bgr", "rgba", "bgra", "grey", "nv12", "i420")
MATRICES = ("auto", "bt601", "bt709", "bt2020")
RANGES = ("auto", "limited", "full")
CHANNEL_ORDERS = ("auto", "rgb", "bgr")
FITS = ("auto", "letterbox", "top-left", "stretch", "crop")
FILTERS = ("auto", "linear", "antialias-linear", "antialias-cubic")
DECODERS = ("auto", "gpu", "cpu")
EVENTS = ("result", "failure", "notice", "ended", "finished")
STATES = ("opening", "running", "reconnecting", "ended", "failed")

i32, i64, f32, f64, size = c.c_int32, c.c_int64, c.c_float, c.c_double, c.c_size_t
text, pointer, array_of = c.c_char_p, c.c_void_p, c.POINTER
Progress = c.CFUNCTYPE(None, pointer, text, i32, i32)


def struct(name: str, /, **fields: Any) -> Any:
    return type(f"foveal_{name}", (c.Structure,), {"_fields_": list(fields.items()), "__slots__": ()})


def new(kind: Any, **fields: Any) -> Any:
    """Makes a struct that begins with its size."""
    return kind(c.sizeof(kind), **fields)


# fmt: off
Tensor = struct(
    "tensor", struct_size=size, data=pointer, dtype=i32, memory=i32, shape=array_of(i64), rank=size,
    strides=array_of(i64))
TensorInfo = struct("tensor_info", name=text, dtype=i32, shape=array_of(i64), rank=size)
InputShape = struct("input_shape", name=text, shape=array_of(i64), rank=size)
DataFile = struct("data_file", name=text, bytes=text, size=size)
LoadOptions = struct(
    "load_options", struct_size=size, device=text, precision=i32, batch=i32, shapes=array_of(InputShape),
    shape_count=size, threads=i32, tune=i32, wait=i32, reserved=i32, cache_dir=text, progress=Progress,
    progress_user=pointer, data_files=array_of(DataFile), data_file_count=size, keep_fp32=array_of(text),
    keep_fp32_count=size)
Frame = struct(
    "frame", struct_size=size, data=pointer, width=i32, height=i32, pitch=i64, format=i32, memory=i32, ready=pointer,
    cb=pointer, cr=pointer, chroma_pitch=i64, matrix=i32, range=i32)
InputOptions = struct(
    "input_options", struct_size=size, fit=i32, filter=i32, crop_ratio=f64, mean=array_of(f32), deviation=array_of(f32))
DetectorOptions = struct(
    "detector_options", struct_size=size, family=text, labels=array_of(text), label_count=size, channel_order=i32,
    max_detections=i32, input=array_of(InputOptions))
DetectOptions = struct(
    "detect_options", struct_size=size, confidence=f32, iou=f32, max_detections=i32, reserved=i32,
    classes=array_of(i32), class_count=size)
Detection = struct("detection", class_id=i32, score=f32, box=f32 * 4, label=text)
Keypoint = struct("keypoint", x=f32, y=f32, score=f32)
Details = struct(
    "details", struct_size=size, mask_runs=array_of(c.c_uint32), mask_run_count=size, mask_width=i32, mask_height=i32,
    keypoints=array_of(Keypoint), keypoint_count=size, rotated=i32, centre=f32 * 2, size=f32 * 2, angle=f32,
    corners=f32 * 8)
ClassifierOptions = struct(
    "classifier_options", struct_size=size, family=text, labels=array_of(text), label_count=size, channel_order=i32,
    top=i32, input=array_of(InputOptions))
Class = struct("class", class_id=i32, score=f32, label=text)
PipelineOptions = struct(
    "pipeline_options", struct_size=size, detect=array_of(DetectOptions), max_fps=f64, timeout=f64, decode=i32,
    reconnect=i32, rtsp_over_udp=i32, reserved=i32, matrix=i32, range=i32)
EventInfo = struct(
    "event_info", struct_size=size, kind=i32, source=i32, name=text, message=text, index=i64, width=i32, height=i32,
    time=f64, latency_ms=f64, live=i32, damaged=i32, results=pointer, classes=array_of(Class), class_count=size)
SourceStatus = struct(
    "source_status", struct_size=size, name=text, decoder=text, error=text, state=i32, live=i32, hardware_decoder=i32,
    reserved=i32, total=i64, results=i64, failures=i64, dropped=i64, reconnections=i64, fps=f64, latency_p50_ms=f64,
    latency_p99_ms=f64)
Study = struct(
    "study", struct_size=size, model=pointer, detector=pointer, classifier=pointer, sources=array_of(text),
    source_count=size, detect=array_of(DetectOptions), seconds=f64, iterations=i64, rate=f64, tolerance=f64,
    compare=i32, reserved=i32)

# A function's result, then its arguments, a letter each. `!` is a status.
TYPES: dict[str, Any] = {"!": i32, "v": None, "i": i32, "l": i64, "z": size, "t": text, "p": pointer}
FUNCTIONS = {
    "last_error": "t", "version": "t", "device_resolve": "!tp", "stream_follow": "!tpp",

    "buffer_create": "!tizp", "buffer_destroy": "vp", "buffer_data": "pp", "buffer_memory": "ip", "buffer_device": "tp",
    "buffer_write": "!pzpz", "buffer_read": "!pzpz",

    "model_load": "!tpp", "model_load_bytes": "!pzpp", "model_destroy": "vp", "model_device": "tp",
    "model_precision": "ip", "model_inputs": "ppp", "model_outputs": "ppp", "model_prepare": "!ppz",
    "context_create": "!pp", "context_destroy": "vp", "context_bind": "!ptp", "context_output": "!pzpp",
    "context_enqueue": "!p", "context_enqueue_on": "!pp", "context_wait": "!p",

    "image_load": "!tp", "image_load_bytes": "!pzp", "image_destroy": "vp", "image_frame": "!pp",
    "image_draw_details": "!pppz", "image_save": "!pt",

    "results_destroy": "vp", "results_detections": "ppzp", "results_details": "!pzzp", "results_truncated": "ipz",

    "detector_load": "!tppp", "detector_load_bytes": "!pzppp", "detector_destroy": "vp", "detector_device": "tp",
    "detector_precision": "ip", "detector_family": "tp", "detector_task": "tp", "detector_batch": "ip",
    "detector_labels": "ppp", "detector_detect": "!ppzpp", "detector_begin": "!pppp", "detector_end": "!ppzpp",
    "detector_context_create": "!pp", "detector_context_destroy": "vp", "detector_context_enqueue": "!ppzp",
    "detector_context_enqueue_on": "!ppzpp", "detector_context_wait": "!pp",

    "classifier_load": "!tppp", "classifier_load_bytes": "!pzppp", "classifier_destroy": "vp",
    "classifier_device": "tp", "classifier_precision": "ip", "classifier_family": "tp", "classifier_batch": "ip",
    "classifier_top": "ip", "classifier_labels": "ppp", "classifier_context_create": "!pp",
    "classifier_context_destroy": "vp", "classifier_context_enqueue": "!ppz", "classifier_context_enqueue_on": "!ppzp",
    "classifier_context_wait": "!pp", "classifier_classify": "!ppzp",

    "detector_pipeline": "!ppp", "classifier_pipeline": "!ppp", "pipeline_destroy": "vp", "pipeline_add": "!ptp",
    "pipeline_remove": "!pi", "pipeline_stop": "vp", "pipeline_next": "!pip", "pipeline_status": "!pip",
    "event_destroy": "vp", "event_describe": "pp", "event_pixels": "!ppiili",

    "report_destroy": "vp", "report_json": "tp", "report_text": "tpi", "report_html": "tp", "report_trace": "tp",
    "report_passed": "ip", "explain": "!pp", "profile": "!pp", "bench": "!pp", "verify": "!pp", "doctor": "!tp",
    "inspect": "!tp", "inspect_bytes": "!pzpp",

    "result_json": "!pztp", "source_name": "!tp", "labels_read": "!tp", "model_files": "!tp",
}
# fmt: on
