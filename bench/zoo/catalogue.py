"""What the zoo holds."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

Source = Literal["shared", "yardstick", "light", "torchscript", "dynamo"]


@dataclass(frozen=True)
class Entry:
    name: str
    source: Source
    shape: tuple[int, ...] = (1, 3, 224, 224)
    white: float = 1  # the value of a white pixel, for a trained file
    # Boxes would drown out scores where the first output joins them. These are their lengths along `axis`.
    parts: dict[str, int] = field(default_factory=dict)
    axis: int = -1
    before_top_k: tuple[str, ...] = ()  # inner values to compare too

    @property
    def from_pytorch(self) -> bool:
        return self.source in ("torchscript", "dynamo")

    @property
    def network(self) -> str:
        """The name without the exporter or the package."""
        return self.name.removesuffix("-dynamo").removeprefix("light_")


_640 = (1, 3, 640, 640)
_BY_CHANNEL = {"boxes": 4, "scores": 80}
_BY_ROW = {"boxes": 4, "objectness": 1, "scores": 80}
_FINISHED = {"boxes": 4, "scores": 1, "classes": 1}
_CANDIDATES = ("/model.23/Split_output_0", "/model.23/Split_output_1")
_LIGHT = "bvlc_alexnet densenet121 inception_v1 inception_v2 resnet50 shufflenet squeezenet vgg19 zfnet512"

_PYTORCH = [
    Entry("detr", "torchscript", (1, 3, 800, 1066)),
    Entry("rt_detr", "torchscript", _640),
    Entry("deeplabv3_resnet50", "torchscript", (1, 3, 520, 520)),
    Entry("deeplabv3_mobilenet_v3_large", "torchscript", (1, 3, 520, 520)),
    Entry("vit_b_16", "torchscript"),
    Entry("convnext_tiny", "torchscript"),
    Entry("efficientnet_b0", "torchscript"),
    Entry("mobilenet_v3_small", "torchscript"),
    Entry("scan_3d", "torchscript", (1, 1, 184, 128, 128)),
    Entry("scan_2d", "torchscript", (1, 184, 128, 128)),
]
# Roughly the slowest to make first, which shortens a run that makes them side by side.
_ENTRIES = [
    *(each for one in _PYTORCH for each in (one, replace(one, name=f"{one.name}-dynamo", source="dynamo"))),
    *(Entry(f"light_{name}", "light") for name in _LIGHT.split()),
    Entry("alexnet", "yardstick"),
    Entry("googlenet", "yardstick"),
    Entry("resnet50", "yardstick"),
    Entry("yolov5s", "yardstick", _640, parts=_BY_ROW),
    Entry("yolov8n", "yardstick", _640, parts=_BY_CHANNEL, axis=1),
    Entry("yolov8n-pose", "yardstick", _640, parts={"boxes": 4, "scores": 1, "keypoints": 51}, axis=1),
    Entry("yolov8n-seg", "yardstick", _640, parts={**_BY_CHANNEL, "coefficients": 32}, axis=1),
    Entry("yolo11n", "yardstick", _640, parts=_BY_CHANNEL, axis=1),
    Entry("yolov10n", "yardstick", _640, parts=_FINISHED, before_top_k=_CANDIDATES),
    Entry("yolo26n", "yardstick", _640, parts=_FINISHED, before_top_k=_CANDIDATES),
    Entry("trained_mnist", "shared", (1, 1, 28, 28)),
    Entry("trained_squeezenet_fp16", "shared", white=255),
    Entry("trained_ultraface_rfb_320", "shared", (1, 3, 240, 320)),
    Entry("trained_ppocr_mobile_v2_cls", "shared", (2, 3, 48, 192)),
    Entry("trained_yolov8n", "shared", _640, parts=_BY_CHANNEL, axis=1),
    Entry("trained_yolov5n_fp16", "shared", _640, parts=_BY_ROW),
    Entry("trained_yolox_nano", "shared", (1, 3, 416, 416), white=255, parts=_BY_ROW),
]
ENTRIES = {entry.name: entry for entry in _ENTRIES}


def select(patterns: Sequence[str], without: Sequence[str] = ()) -> list[Entry]:
    """The entries whose names match shell patterns; all of them if there is none."""
    for pattern in [*patterns, *without]:
        if not fnmatch.filter(ENTRIES, pattern):
            raise SystemExit(f"no model matches '{pattern}'; the zoo has {', '.join(ENTRIES)}")

    def matches(name: str, some: Sequence[str]) -> bool:
        return any(fnmatch.fnmatch(name, pattern) for pattern in some)

    return [entry for entry in _ENTRIES if matches(entry.name, patterns or ["*"]) and not matches(entry.name, without)]
