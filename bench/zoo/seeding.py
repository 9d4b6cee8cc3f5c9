"""Seeded weights for a PyTorch module.

Default initialisation lets a signal die out within a few layers, and starts some branches at zero, so a wrong kernel
would hardly show. Here every layer's output has a set deviation on a sample input.
"""

import re

import torch
from torch import nn

_SCALABLE = re.compile(r"Conv(Transpose)?\dd|Linear|.*BatchNorm\dd")

# The deviations that are not 1, by the end of a layer's name. They are small in trained networks too.
_DEVIATIONS = {
    # A transformer's branches: at full strength they soon make all tokens alike.
    re.compile(r".*\.(o_proj|output_proj|fc2)"): 0.5,
    # Each of RT-DETR's layers moves its boxes a little. Jumps would make the next layer's samples chaotic.
    re.compile(r".*(bbox_embed\.\d+|enc_bbox_head)\.layers\.2"): 0.1,
}


def _draw(module: nn.Module, name: str, tensor: torch.Tensor) -> None:
    if isinstance(module, nn.Embedding) or name in ("class_token", "pos_embedding"):
        tensor.normal_()
    elif name.endswith("weight") and tensor.dim() > 1:
        tensor.normal_(std=tensor[0].numel() ** -0.5)
    elif name in ("weight", "running_var", "layer_scale"):
        tensor.uniform_(0.5, 1.5)
    elif name.endswith("bias") or name == "running_mean":
        tensor.normal_(std=0.1)


def seed(network: nn.Module, sample: torch.Tensor) -> None:
    torch.manual_seed(0)
    pending = {}
    for path, module in network.named_modules():
        for name, tensor in [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]:
            _draw(module, name, tensor.data)
        if _SCALABLE.fullmatch(type(module).__name__):
            pending[module] = next((value for key, value in _DEVIATIONS.items() if key.fullmatch(path)), 1.0)

    def rescale(module: nn.Module, _: object, output: torch.Tensor) -> torch.Tensor:
        if module not in pending:  # a layer that is used twice
            return output
        factor = pending.pop(module) / output.std()
        for tensor in (module.weight, module.bias):
            if tensor is not None:
                tensor.data *= factor
        return output * factor

    hooks = [module.register_forward_hook(rescale) for module in pending]
    with torch.no_grad():
        network(sample)
    for hook in hooks:
        hook.remove()
