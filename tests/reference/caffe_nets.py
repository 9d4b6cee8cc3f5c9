"""Definitions in the style of the published Caffe models, at a small size, and seeded weights for any definition."""

import re

import numpy as np
from text_models import filters, noise


def layer(kind, name, bottoms, tops=None, more=""):
    ports = [f'bottom: "{each}"' for each in bottoms.split()] + [f'top: "{each}"' for each in (tops or name).split()]
    return f'layer {{ name: "{name}" type: "{kind}" {" ".join(ports)} {more} }}\n'


def conv(name, bottom, outputs, size, more=""):
    given = f"num_output: {outputs} kernel_size: {size} pad: {size // 2} {more} weight_filler {{ type: 'msra' }}"
    return layer("Convolution", name, bottom, more=f"param {{ lr_mult: 1 }} convolution_param {{ {given} }}")


def pool(name, bottom, given):
    return layer("Pooling", name, bottom, more=f"pooling_param {{ {given} }}")


def dense(name, bottom, outputs, more=""):
    return layer("InnerProduct", name, bottom, more=f"inner_product_param {{ num_output: {outputs} {more} }}")


def normed(name, bottom, outputs, size, more="", relu=True):
    return (
        conv(name, bottom, outputs, size, f"bias_term: false {more}")
        + layer("BatchNorm", f"bn_{name}", name, name, "batch_norm_param { use_global_stats: true eps: 1e-3 }")
        + layer("Scale", f"scale_{name}", name, name, "scale_param { bias_term: true filler { value: 1 } }")
        + (layer("ReLU", f"relu_{name}", name, name) if relu else "")
    )


def header(*shape):
    return 'name: "test"  # a comment\ninput: "data"\n' + "".join(f"input_dim: {extent}\n" for extent in shape)


def resnet():
    text = header(1, 3, 44, 44) + normed("conv1", "data", 16, 7, "stride: 2")
    text += pool("pool1", "conv1", "pool: MAX kernel_size: 3 stride: 2")
    text += normed("branch1", "pool1", 32, 1, "stride: 2", relu=False)
    for name, bottom, shortcut, stride in [("res2a", "pool1", "branch1", 2), ("res2b", "res2a", "res2a", 1)]:
        text += normed(f"{name}_a", bottom, 8, 1, f"stride: {stride}") + normed(f"{name}_b", f"{name}_a", 8, 3)
        text += normed(f"{name}_c", f"{name}_b", 32, 1, relu=False) + layer("Eltwise", name, f"{shortcut} {name}_c")
        text += layer("ReLU", f"{name}_relu", name, name)
    text += pool("pool5", "res2b", "pool: AVE kernel_size: 6 stride: 1") + dense("fc", "pool5", 10)
    return text + layer("Softmax", "prob", "fc")


def mobilenet():
    text = header(1, 3, 32, 32) + normed("conv1", "data", 16, 3, "stride: 2")
    text += normed("conv2/dw", "conv1", 16, 3, "group: 16 stride: 2 engine: CAFFE")
    text += normed("conv2/sep", "conv2/dw", 32, 1)
    text += pool("pool6", "conv2/sep", "pool: AVE global_pooling: true") + conv("fc7", "pool6", 10, 1)
    return text + layer("Softmax", "prob", "fc7")


def vgg():
    """In the first format: `layers`, types in capitals, and learning rates outside `param`."""
    text = header(10, 3, 14, 14) + conv("conv1", "data", 16, 3) + layer("ReLU", "relu1", "conv1", "conv1")
    text += pool("pool1", "conv1", "pool: MAX kernel_size: 2 stride: 2")
    text += pool("pool2", "pool1", "pool: MAX kernel_size: 2 stride: 2") + dense("fc6", "pool2", 24)
    text += layer("Dropout", "drop6", "fc6", "fc6", "dropout_param { dropout_ratio: 0.5 }") + dense("fc8", "fc6", 10)
    text = (text + layer("Softmax", "prob", "fc8")).replace("layer {", "layers {")
    text = text.replace("param { lr_mult: 1 }", "blobs_lr: 1 weight_decay: 1").replace("InnerProduct", "Inner_Product")
    return re.sub(r'type: "(\w+)"', lambda found: f"type: {found[1].upper()}", text)


def assorted():
    """Every other layer. Most are an output, so that none hides another's error."""
    return (
        header(1, 6, 9, 12)
        + conv("c", "data", 8, 3, "dilation: 2 group: 2")
        + pool("overhang", "c", "pool: AVE kernel_size: 3 stride: 2 pad: 1")
        + pool("oblong", "c", "pool: MAX kernel_h: 2 kernel_w: 3 stride_h: 2 stride_w: 3 pad_h: 1 pad_w: 1")
        + pool("floored", "c", "pool: MAX kernel_size: 2 stride: 2 ceil_mode: false")
        + pool("peak", "c", "pool: MAX global_pooling: true")
        + layer("LRN", "across", "c", more="lrn_param { local_size: 3 alpha: 0.5 beta: 0.6 }")
        + layer("LRN", "within", "c", more="lrn_param { local_size: 3 alpha: 0.5 norm_region: WITHIN_CHANNEL }")
        + layer("Deconvolution", "up", "c", more="convolution_param { num_output: 4 kernel_size: 4 stride: 2 pad: 1 }")
        + layer("Split", "copies", "c", "c1 c2")
        + layer("ReLU", "leaky", "c1", more="relu_param { negative_slope: 0.1 }")
        + layer("ELU", "elu", "c2", more="elu_param { alpha: 0.5 }")
        + "".join(layer(kind, kind.lower(), "c") for kind in ("PReLU", "TanH", "AbsVal", "ReLU6"))
        + layer("Power", "power", "absval", more="power_param { power: 1.5 scale: 0.5 shift: 2 }")
        + layer("Eltwise", "sum", "leaky elu tanh", more="eltwise_param { coeff: 1 coeff: -2 coeff: 0.5 }")
        + layer("Eltwise", "product", "leaky elu", more="eltwise_param { operation: PROD }")
        + layer("Eltwise", "most", "leaky tanh", more="eltwise_param { operation: MAX }")
        + layer("Flatten", "flat", "peak")
        + layer("Sigmoid", "gate", "flat")
        + layer("Scale", "gated", "c gate", more="scale_param { axis: 0 }")
        + layer("Slice", "parts", "c", "p1 p2 p3", "slice_param { slice_point: [1, 4] }")
        + layer("Concat", "joined", "p3 p1 p2")
        + layer("Permute", "turned", "c", more="permute_param { order: [0, 3, 1, 2] }")
        + layer("Flatten", "middle", "turned", more="flatten_param { axis: 1 end_axis: 2 }")
        + layer("Reshape", "folded", "c", more="reshape_param { shape { dim: 2 dim: -1 } axis: 1 num_axes: 1 }")
    )


def field(number, payload):
    """Of protobuf's wire format: a varint for an int, and otherwise bytes with their length."""

    def varint(value):
        return bytes([value & 127 | 128]) + varint(value >> 7) if value > 127 else bytes([value])

    if isinstance(payload, int):
        return varint(number << 3) + varint(payload)
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def caffemodel(layers, old=False):
    """`layers` has each one's name and blobs."""
    encoded = []
    for name, blobs in layers:
        parts = [field(4 if old else 1, name.encode())]
        for blob in blobs:
            extents = [field(axis + 1, extent) for axis, extent in enumerate(((1,) * 4 + blob.shape)[-4:])]
            shape = b"".join(extents) if old else field(7, b"".join(field(1, extent) for extent in blob.shape))
            parts.append(field(6 if old else 7, shape + field(5, blob.astype("<f4").tobytes())))
        encoded.append(field(2 if old else 100, b"".join(parts)))
    return b"".join(encoded)


def seeded(definition, pixels=None):
    """Weights that keep activations near 1. `pixels` has the area that an InnerProduct reads, where that is not 1."""
    channels, layers = {"data": int(re.findall(r"dim: (\d+)", definition)[1])}, []
    for seed, text in enumerate(re.split(r"\blayers? \{", definition)[1:]):
        given = dict(re.findall(r'(\w+): "?([^\s"]+)', text)[::-1])
        inputs = sum(channels[name] for name in re.findall(r'bottom: "(.*?)"', text))
        kind, name = given["type"].lower().replace("_", ""), given["name"]
        outputs = int(given.get("num_output", inputs if kind == "concat" else channels[given.get("bottom", "data")]))
        channels |= dict.fromkeys(re.findall(r'top: "(.*?)"', text), outputs)
        size, small = int(given.get("kernel_size", 1)), noise(outputs, seed=seed) / 8
        bias = [] if given.get("bias_term") == "false" else [small]
        if kind == "convolution":
            blobs = [1.3 * filters(outputs, inputs // int(given.get("group", 1)), size, size, seed=seed), *bias]
        elif kind == "deconvolution":
            blobs = [filters(inputs, outputs, size, size, seed=seed), *bias]
        elif kind == "innerproduct":
            blobs = [filters(outputs, inputs * (pixels or {}).get(name, 1), seed=seed), *bias]
        elif kind == "batchnorm":
            blobs = [999 * small, 999 * (1 + small[::-1]), np.array([999.0])]
        elif kind == "scale" and inputs == outputs:
            blobs = [1 + small, small[::-1]]
        else:
            blobs = [small] if kind == "prelu" else []
        layers.append((name, blobs))
    return caffemodel(layers, old="layers {" in definition)
