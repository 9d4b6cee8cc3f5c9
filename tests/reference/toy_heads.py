"""Small seeded detectors with the output layouts of real exports, and pictures for them."""

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

HEIGHT, WIDTH = 64, 96
STRIDES = (8, 16, 32)
CELLS = np.array([(x, y, s) for s in STRIDES for y in range(HEIGHT // s) for x in range(WIDTH // s)], np.float32)
ROWS = 40
KEYPOINTS = 4
EXTRAS = {"detect": 0, "segment": 6, "pose": 3 * KEYPOINTS, "obb": 1}


def write_pictures(folder, sizes=((96, 64), (211, 97), (45, 130), (333, 250), (31, 17))):
    random = np.random.default_rng(3)
    paths = [folder / f"{index}.png" for index in range(len(sizes))]
    for path, size in zip(paths, sizes, strict=True):
        cv2.imwrite(str(path), cv2.resize(random.integers(0, 256, (11, 11, 3), np.uint8), size))
    return paths


class Toy:
    """A graph in the making. Each method that names a family adds its outputs, and returns the toy."""

    def __init__(self, classes=3, task="detect", image="images"):
        self.classes, self.task, self.image = classes, task, image
        self.nodes, self.weights, self.outputs = [], [], []
        self.inputs = [helper.make_tensor_value_info(image, TensorProto.FLOAT, [1, 3, HEIGHT, WIDTH])]
        self.random = np.random.default_rng(classes)
        self.pixels = self.op("Sub", image, 0.5)

    def op(self, kind, *operands, results=1, **attributes):
        names = [f"{kind}_{len(self.nodes)}_{index}" for index in range(results)]
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        self.nodes.append(helper.make_node(kind, inputs, names, names[0], **attributes))
        return names[0] if results == 1 else names

    def constant(self, values):
        values = np.asarray(values)
        values = values.astype(np.float32 if values.dtype.kind == "f" else np.int64)
        self.weights.append(numpy_helper.from_array(values, f"constant_{len(self.weights)}"))
        return self.weights[-1].name

    def grid(self, fields, stride, gain=1.0, bias=0.0):
        pooled = self.op("AveragePool", self.pixels, kernel_shape=[stride // 2] * 2, strides=[stride // 2] * 2)
        weights = self.random.normal(0, 1.5 * gain, (fields, 3, 2, 2))
        return self.op("Conv", pooled, weights, np.full(fields, float(bias)), strides=[2, 2])

    def fields(self, count, gain=1.0, bias=0.0):
        """[1, count, cells]"""
        levels = [self.op("Reshape", self.grid(count, stride, gain, bias), [1, count, -1]) for stride in STRIDES]
        return self.op("Concat", *levels, axis=2)

    def logits(self, count):
        return self.fields(count, bias=-1.5 - np.log10(count))

    def turned(self, rows):
        return self.op("Transpose", rows, perm=[0, 2, 1])

    def give(self, *outputs):
        self.outputs[:0] = outputs
        return self

    def joined(self, corners):
        """YOLOv8's rows."""
        anchors, strides = CELLS.T[None, :2] + 0.5, CELLS.T[None, 2:]
        before, after = (self.op("Mul", self.op("Sigmoid", self.fields(2)), 3.0) for _ in range(2))
        box = [self.op("Sub", anchors, before), self.op("Add", anchors, after)]
        if not corners:
            box = [self.op("Div", self.op("Add", *box), 2.0), self.op("Sub", *reversed(box))]
        parts = [
            self.op("Mul", self.op("Concat", *box, axis=1), strides),
            self.op("Sigmoid", self.logits(self.classes)),
        ]
        if self.task == "pose":
            places = self.op("Reshape", self.fields(2 * KEYPOINTS), [1, KEYPOINTS, 2, -1])
            seen = self.op("Sigmoid", self.op("Reshape", self.fields(KEYPOINTS), [1, KEYPOINTS, 1, -1]))
            points = self.op("Concat", self.op("Mul", self.op("Add", places, anchors), strides), seen, axis=2)
            parts.append(self.op("Reshape", points, [1, 3 * KEYPOINTS, -1]))
        elif self.task != "detect":
            parts.append(self.fields(EXTRAS[self.task]))
        if self.task == "segment":
            self.give(self.grid(EXTRAS["segment"], 4))
        return self.op("Concat", *parts, axis=1)

    def split(self):
        """Boxes, scores and any extras, with the anchors first."""
        sizes = [size for size in (4, self.classes, EXTRAS[self.task]) if size]
        return self.op("Split", self.turned(self.joined(self.task != "obb")), sizes, axis=2, results=len(sizes))

    def best_rows(self, boxes, scores, *extras):
        best, places = self.op("TopK", self.op("Reshape", scores, [1, -1]), [ROWS], results=2)
        anchors = self.op("Reshape", self.op("Div", places, self.classes), [-1])
        classes = self.op("Cast", self.op("Unsqueeze", self.op("Mod", places, self.classes), [2]), to=TensorProto.FLOAT)
        boxes, *extras = (self.op("Gather", part, anchors, axis=1) for part in (boxes, *extras))
        return self.op("Concat", boxes, self.op("Unsqueeze", best, [2]), classes, *extras, axis=2)

    def yolov8(self):
        return self.give(self.joined(False))

    def end2end(self):
        return self.give(self.best_rows(*self.split()))

    def with_nms(self, iou, any_class=False):
        boxes, scores, *extras = self.split()
        classes = self.op("Cast", self.op("ArgMax", scores, axis=2), to=TensorProto.FLOAT)
        best = self.op("ReduceMax", scores, axes=[2])
        apart = boxes if any_class else self.op("Add", boxes, self.op("Mul", classes, 1000.0))
        kept = self.op("NonMaxSuppression", apart, self.turned(best), [300], [iou], [0.25])
        rows = self.op("Concat", boxes, best, classes, *extras, axis=2)
        return self.give(self.op("Gather", rows, self.op("Gather", kept, 2, axis=1), axis=1))

    def yolov5(self, raw_levels=False):
        fields, levels = 5 + self.classes, []
        for stride in STRIDES:
            raw = self.op("Reshape", self.grid(3 * fields, stride, bias=-0.5), [1, 3, fields, HEIGHT // stride, -1])
            raw = self.op("Transpose", raw, perm=[0, 1, 3, 4, 2])
            self.outputs += [raw] * raw_levels
            shares = self.op("Sigmoid", self.op("Reshape", raw, [1, -1, fields]))
            centre, size, scores = self.op("Split", shares, [2, 2, fields - 4], axis=2, results=3)
            cells = np.tile(CELLS[CELLS[:, 2] == stride, :2], (3, 1))
            centre = self.op("Mul", self.op("Add", centre, cells), float(stride))
            levels.append(self.op("Concat", centre, self.op("Mul", size, 6.0 * stride), scores, axis=2))
        return self.give(self.op("Concat", *levels, axis=1))

    def queries(self, samples):
        """Boxes in fractions. RT-DETR's mark is that it samples grids at the queries that it picked."""
        if samples:
            ys, xs = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
            self.pixels = self.op("GridSample", self.pixels, np.stack([xs, ys], -1)[None], align_corners=1)
        boxes = self.turned(self.fields(4, bias=-0.5))
        if samples:
            boxes = self.op("Add", boxes, self.op("TopK", boxes, [1], results=2)[0])
        return self.op("Sigmoid", boxes)

    def rtdetr(self, chosen=False):
        parts = self.queries(True), self.op("Sigmoid", self.turned(self.logits(self.classes)))
        return self.give(self.best_rows(*parts) if chosen else self.op("Concat", *parts, axis=2))

    def transformers_rtdetr(self):
        boxes = self.queries(True)
        return self.give(self.turned(self.logits(self.classes)), boxes)

    def detr(self, mask=None):
        if mask:
            self.inputs.append(helper.make_tensor_value_info("pixel_mask", TensorProto.INT64, mask))
            share = self.op("ReduceMean", self.op("Cast", "pixel_mask", to=TensorProto.FLOAT), keepdims=0)
            self.pixels = self.op("Mul", self.pixels, share)
        return self.give(self.turned(self.fields(self.classes + 1, gain=0.3)), self.queries(False))

    def save(self, path, described=False, **metadata):
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "toy", self.inputs, outputs, self.weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        if described:
            metadata |= {"task": self.task, "kpt_shape": [KEYPOINTS, 3]}
            metadata |= {"names": {index: f"c{index}" for index in range(self.classes)}}
        helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
        onnx.save(model, path)
        return path
