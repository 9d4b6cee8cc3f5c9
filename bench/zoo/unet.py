"""The U-Net that people train on medical scans, in two or three dimensions."""

import itertools

import torch
from torch import nn


class UNet(nn.Module):
    def __init__(self, dimensions: int, inputs: int, widths: tuple[int, ...], classes: int) -> None:
        super().__init__()
        kinds = ("Conv", "ConvTranspose", "BatchNorm", "MaxPool")
        conv, transposed, norm, pool = (getattr(nn, f"{kind}{dimensions}d") for kind in kinds)

        def block(before: int, after: int) -> nn.Module:
            layers = [(conv(width, after, 3, padding=1), norm(after), nn.ReLU()) for width in (before, after)]
            return nn.Sequential(*itertools.chain(*layers))

        # Both usual ways to double a size: windows side by side, and windows that overlap.
        window = {"kernel_size": 2} if dimensions == 2 else {"kernel_size": 3, "padding": 1, "output_padding": 1}
        rising = list(itertools.pairwise(reversed(widths)))
        self.pool = pool(2)
        self.down = nn.ModuleList(block(*pair) for pair in itertools.pairwise((inputs, *widths)))
        self.enlarge = nn.ModuleList(transposed(*pair, stride=2, **window) for pair in rising)
        self.up = nn.ModuleList(block(2 * width, width) for _, width in rising)
        self.head = conv(widths[0], classes, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips: list[torch.Tensor] = []
        for block in self.down:
            skips.append(block(self.pool(skips[-1]) if skips else x))
        x = skips.pop()
        for enlarge, block in zip(self.enlarge, self.up, strict=True):
            x = block(torch.cat([skips.pop(), enlarge(x)], 1))
        return self.head(x)
