"""The frameworks' conventions around a detector, in NumPy, OpenCV and ONNX Runtime."""

import functools

import cv2
import numpy as np
import onnxruntime

THRESHOLD = 0.25


@functools.lru_cache(1)
def session_of(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Picture:
    """A file, fitted into a model's input, and the model's outputs for it."""

    def __init__(self, model, path, fit="letterbox", mean=0.0, deviation=1.0):
        session = session_of(model.read_bytes())
        image, *masks = session.get_inputs()
        pixels = cv2.imread(str(path))[..., ::-1]
        self.size, self.room = np.array(pixels.shape[1::-1]), np.array(image.shape[:1:-1])
        self.ratio = self.room / self.size if fit == "stretch" else np.full(2, (self.room / self.size).min())
        fitted = np.rint(self.size * self.ratio).astype(int)
        self.pad, self.exact_pad = (self.room - fitted) // 2, (self.room - self.size * self.ratio) / 2
        canvas = np.full((*self.room[::-1], 3), 114, np.uint8)
        canvas[self.pad[1] :, self.pad[0] :][: fitted[1], : fitted[0]] = cv2.resize(pixels, fitted)
        feeds = {image.name: ((canvas / 255 - mean) / deviation).astype(np.float32).transpose(2, 0, 1)[None]}
        feeds |= {m.name: np.ones([e if isinstance(e, int) else 1 for e in m.shape], np.int64) for m in masks}
        self.outputs = [output[0].astype(np.float64) for output in session.run(None, feeds)]

    def back(self, points, pad):
        return np.clip((points.reshape(-1, 2) - pad) / self.ratio, 0, self.size)

    def mask(self, box, coefficients):
        """Nothing where it is empty."""
        cells = np.tensordot(coefficients, self.outputs[1], 1)
        ys, xs = np.indices(cells.shape) * self.room[0] / cells.shape[1]
        cells *= (xs >= box[0]) & (xs < box[2]) & (ys >= box[1]) & (ys < box[3])
        bits = cv2.resize(cells, self.room) > 0
        return in_frame(bits, self.size) if bits.any() else None

    def detections(self, boxes, scores, classes, extras=None, task="detect", exact_pad=False):
        """From rows that need no suppression. Boxes are corners, or centres and sizes where they are rotated."""
        found = []
        for row in np.argsort(-scores, kind="stable")[: (scores > THRESHOLD).sum()]:
            one, box = {"class_id": int(classes[row]), "score": scores[row]}, boxes[row]
            if task == "obb":
                corners = rotated_corners(box, extras[row, 0])
                box = np.r_[corners.min(0), corners.max(0)]
                one |= {"angle": extras[row, 0], "corners": (corners - self.pad) / self.ratio}
                one |= {"centre": (boxes[row, :2] - self.pad) / self.ratio, "size": boxes[row, 2:] / self.ratio}
            if task == "pose":
                points = extras[row].reshape(-1, 3)
                one["keypoints"] = np.c_[self.back(points[:, :2], self.exact_pad), points[:, 2]]
            if task == "segment":
                one["mask"] = self.mask(box, extras[row])
            if one.get("mask", True) is not None:
                found.append(one | {"box": self.back(box, self.exact_pad if exact_pad else self.pad).ravel()})
        return found

    def yolov8(self, classes, task="detect", iou=0.7):
        centres, scores, extras = np.split(self.outputs[0].T, [4, 4 + classes], axis=1)
        boxes = centres if task == "obb" else corners_of(centres)
        kept = suppress(np.c_[boxes, extras] if task == "obb" else boxes, scores, iou)
        return self.detections(boxes, scores.max(1) * kept, scores.argmax(1), extras, task)

    def yolov5(self):
        rows = self.outputs[0]
        boxes, scores = corners_of(rows[:, :4]), rows[:, 5:] * rows[:, 4:5]
        return self.detections(boxes, scores.max(1) * suppress(boxes, scores, 0.45), scores.argmax(1), exact_pad=True)

    def end2end(self, task="detect"):
        rows = self.outputs[0]
        return self.detections(rows[:, :4], rows[:, 4], rows[:, 5], rows[:, 6:], task)

    def queries(self, fractions, scores, classes):
        return self.detections(corners_of(fractions) * np.tile(self.room, 2), scores, classes)


def in_frame(bits, size):
    """Each pixel of the frame takes the bit of the letterboxed input that is under its centre."""
    room = np.array(bits.shape[::-1])
    ratio = (room / size).min()
    pad = (room - np.rint(size * ratio)) // 2
    xs, ys = (np.minimum(pad[a] + (np.arange(size[a]) + 0.5) * ratio + 1e-9, room[a] - 1).astype(int) for a in range(2))
    return bits[np.ix_(ys, xs)]


def corners_of(centres):
    return np.c_[centres[:, :2] - centres[:, 2:4] / 2, centres[:, :2] + centres[:, 2:4] / 2]


def rotation(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def rotated_corners(box, angle):
    return box[:2] + (np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) * box[2:4] / 2) @ rotation(angle).T


def box_iou(others, box):
    shared = np.maximum(np.minimum(others[:, 2:], box[2:]) - np.maximum(others[:, :2], box[:2]), 0).prod(1)
    return shared / ((others[:, 2:] - others[:, :2]).prod(1) + (box[2:] - box[:2]).prod() - shared)


def probabilistic_iou(a, b):
    """One minus the Hellinger distance of the normal distributions with the boxes' moments."""
    p, q = (rotation(box[4]) @ np.diag(box[2:4] ** 2 / 12) @ rotation(box[4]).T for box in (a, b))
    mean, apart, det = (p + q) / 2, a[:2] - b[:2], np.linalg.det
    bhattacharyya = apart @ np.linalg.solve(mean, apart) / 8 + np.log(det(mean) / np.sqrt(det(p) * det(q))) / 2
    return 1 - np.sqrt(1 - np.exp(-max(bhattacharyya, 0)))


def suppress(boxes, scores, iou):
    """Which rows stay. Rotated boxes, which have five fields, also fall to boxes that fell."""
    best, classes, rotated = scores.max(1), scores.argmax(1), boxes.shape[1] == 5
    kept, rivals = np.zeros(len(boxes), bool), {}
    for row in np.argsort(-best, kind="stable")[: (best > THRESHOLD).sum()]:
        others = rivals.setdefault(classes[row], [])
        if rotated:
            kept[row] = all(probabilistic_iou(boxes[other], boxes[row]) < iou for other in others)
        else:
            kept[row] = (box_iou(boxes[others], boxes[row]) <= iou).all()
        if kept[row] or rotated:
            others.append(row)
    return kept
