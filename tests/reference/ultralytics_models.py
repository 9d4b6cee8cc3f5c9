"""Ultralytics' own exports and predictions. The hub serves none of its weights, so YOLOv8 takes the trained detector's
wherever they fit, and all else is seeded."""

import contextlib
import os
import re
import tempfile
from unittest import mock

import cv2
import numpy as np
import onnx
import torch
from onnx import numpy_helper
from postprocessing import in_frame, session_of
from zoo.seeding import seed

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}
os.environ.setdefault("YOLO_CONFIG_DIR", tempfile.mkdtemp())
import ultralytics
from ultralytics.data.augment import LetterBox
from ultralytics.utils import nms, ops, torch_utils

SIDE = 320
torch_utils.NUM_THREADS = torch.get_num_threads()  # or it overrides OMP_NUM_THREADS
# Told to use the CPU, Ultralytics empties CUDA_VISIBLE_DEVICES. The driver reads that once, when it is first asked.
torch.cuda.is_available()
sparing_the_gpu = mock.patch.dict(os.environ)


@sparing_the_gpu
def export(name, data, photos, folder, **options):
    model = (ultralytics.RTDETR if "rtdetr" in name else ultralytics.YOLO)(f"{name}.yaml")
    network = model.model.eval()
    # Scaled for any others, the scores of some photos would all be 1, and their order a matter of rounding.
    fit = LetterBox(SIDE, scale_fill="rtdetr" in name)
    pixels = np.stack([fit(image=cv2.imread(str(photo))) for photo in photos])
    fixed = {key: value.clone() for key, value in network.state_dict().items() if ".dfl." in key}
    seed(network, torch.from_numpy(pixels[..., ::-1].transpose(0, 3, 1, 2) / np.float32(255)))
    weights = network.state_dict()
    for key, value in weights.items():
        if re.search(r"cv3\.\d\.2\.|dec_score_head", key):  # few of the classes pass, and none saturates
            value.copy_(value / 2 - 2.25 * key.endswith("bias"))
        if re.search(r"\.cv2\.\d\.2\.weight", key):
            value *= 0.25  # saturated bins would put boxes' edges just on the lines where masks are cropped
        if re.search(r"bbox_head\.(\d\.)?layers\.2", key):
            value *= 0.1  # jumps would make the next layer's samples chaotic
        if re.search(r"one2one_cv2\.\d\.2\.bias", key):
            value += 3  # a box of YOLO26 is its distances as they are, which must be positive
    network.load_state_dict(fixed, strict=False)
    if name.startswith("yolov8n"):
        weights = network.fuse(verbose=False).state_dict()
        for trained in onnx.load(data / "models" / "yolov8n.onnx").graph.initializer:
            values = torch.from_numpy(numpy_helper.to_array(trained).copy())
            if trained.name in weights and weights[trained.name].shape == values.shape:
                weights[trained.name].copy_(values)
    with contextlib.chdir(folder):
        return folder / model.export(format="onnx", imgsz=SIDE, opset=17, **{"simplify": False} | options)


def crop_as_on_a_gpu(masks, boxes, crop=ops.crop_mask):
    """For under 50 masks on a CPU it has a short cut that rounds the boxes otherwise."""
    return crop(masks.repeat(50, 1, 1), boxes.repeat(50, 1))[: len(masks)] if len(masks) < 50 else crop(masks, boxes)


def marking_ties(*arguments, process=ops.process_mask, **options):
    """Its masks, with 2 added where a logit is so near 0 that the order of a sum in FP32 decides its sign."""

    def above(logits, _):
        rounding = 1e-5 * logits.abs().amax((1, 2), keepdim=True)
        return (logits > 0).byte() + 2 * ((logits != 0) & (logits.abs() < rounding)).byte()

    with mock.patch.object(torch.Tensor, "gt_", above):
        return process(*arguments, **options)


ops.crop_mask, ops.process_mask = crop_as_on_a_gpu, marking_ties


def detections_of(result):
    size = np.array(result.orig_shape[::-1])
    boxes = result.obb if result.obb is not None else result.boxes
    for row in range(len(boxes)):
        one = {"class_id": int(boxes.cls[row]), "score": float(boxes.conf[row])}
        one["box"] = np.clip(boxes.xyxy[row].numpy(), 0, np.tile(size, 2))
        if result.obb is not None:
            fields = boxes.xywhr[row].numpy()
            one |= {"centre": fields[:2], "size": fields[2:4], "angle": fields[4]}
            one["corners"] = boxes.xyxyxyxy[row].numpy()
        if result.keypoints is not None:
            one["keypoints"] = result.keypoints.data[row].numpy()
        if result.masks is not None:
            marked = in_frame(result.masks.data[row].numpy(), size)
            one["mask"] = np.ma.masked_array(marked % 2 == 1, marked >= 2)
        yield one


@sparing_the_gpu
def predict(file, photos):
    model = (ultralytics.RTDETR if "rtdetr" in file.name else ultralytics.YOLO)(str(file))
    return [list(detections_of(model.predict(str(photo), imgsz=SIDE, rect=False, device="cpu")[0])) for photo in photos]


def predict_yolov5(file, photo):
    """Ultralytics' predictor takes no YOLOv5 rows, so this joins its letterbox, NMS and scaling of boxes."""
    session = session_of(file.read_bytes())
    port, image = session.get_inputs()[0], cv2.imread(str(photo))
    room, size = np.array(port.shape[2:]), np.array(image.shape[:2])
    pixels = LetterBox(tuple(port.shape[2:]))(image=image)[..., ::-1].transpose(2, 0, 1)[None] / np.float32(255)
    rows = torch.from_numpy(session.run(None, {port.name: pixels})[0])
    scored = torch.cat([rows[..., :4], rows[..., 5:] * rows[..., 4:5]], -1)
    (found,) = nms.non_max_suppression(scored.transpose(1, 2), 0.25, 0.45)
    # YOLOv5 does not round the padding.
    gain = (room / size).min()
    boxes = ops.scale_boxes(room, found[:, :4], image.shape[:2], ((gain,), (room - size * gain)[::-1] / 2))
    return [
        {"class_id": int(row[5]), "score": float(row[4]), "box": box.numpy()}
        for row, box in zip(found, boxes, strict=True)
    ]
