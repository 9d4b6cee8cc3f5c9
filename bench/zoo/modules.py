"""The zoo's PyTorch modules, and their export."""

from pathlib import Path

import torch
from torch import nn

from zoo.catalogue import Entry
from zoo.unet import UNet


class Selected(nn.Module):
    """Gives the named results of a network as a tuple."""

    def __init__(self, network: nn.Module, names: tuple[str, ...]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        results = self.network(images)
        return (results,) if isinstance(results, torch.Tensor) else tuple(results[name] for name in self.names)


def _detector(name: str) -> nn.Module:
    import transformers

    if name == "detr":
        return transformers.DetrForObjectDetection(transformers.DetrConfig(num_labels=91))
    # The published model with a ResNet-18.
    widths = [64, 128, 256, 512]
    backbone = transformers.RTDetrResNetConfig(
        depths=[2, 2, 2, 2], hidden_sizes=widths, layer_type="basic", out_indices=[2, 3, 4]
    )
    config = transformers.RTDetrConfig(
        backbone_config=backbone, encoder_in_channels=widths[1:], hidden_expansion=0.5, decoder_layers=3, num_labels=80
    )
    return transformers.RTDetrForObjectDetection(config)


def build(name: str) -> Selected:
    """With its framework's initial weights."""
    import torchvision

    names: tuple[str, ...] = ("logits",)
    if name == "scan_2d":
        network = UNet(2, 184, (64, 128, 256, 512), classes=2)
    elif name == "scan_3d":
        network = UNet(3, 1, (8, 16, 32, 64), classes=2)
    elif name.endswith("detr"):
        network, names = _detector(name), ("logits", "pred_boxes")
    elif name.startswith("deeplabv3"):
        network, names = torchvision.models.get_model(name, weights_backbone=None), ("out",)
    else:
        network = torchvision.models.get_model(name)
    selected = Selected(network, names)
    selected.eval()
    return selected


def export(entry: Entry, module: Selected, sample: torch.Tensor, path: Path) -> None:
    """Each exporter as people call it: the newer one keeps its own opset, and puts the weights in a second file."""
    options = {"dynamo": True, "verbose": False} if entry.source == "dynamo" else {"dynamo": False, "opset_version": 17}
    torch.onnx.export(module, (sample,), path, input_names=["images"], output_names=list(module.names), **options)
