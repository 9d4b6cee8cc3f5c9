"""A model of the zoo in PyTorch, as the yardstick's graph16 runs one: FP16, channels last, replayed as a CUDA graph."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from measure import Report, yardstick_module

from zoo import inputs, modules, seeding, torch_calls
from zoo.store import Model

# These checks read a tensor on the host, which a CUDA graph cannot do.
os.environ["TRANSFORMERS_DISABLE_TORCH_CHECK"] = "1"


class _FillsOnDevice(torch.overrides.TorchFunctionMode):
    """RT-DETR sets single elements, which is a copy from the host and cannot be captured either."""

    def __torch_function__(self, call: Callable[..., Any], _: object, given: Any = (), named: Any = None) -> Any:
        if call is torch.Tensor.__setitem__ and isinstance(given[2], int):
            return given[0][given[1]].fill_(given[2])
        return call(*given, **(named or {}))


def prepare(model: Model, device: str, dtype: torch.dtype) -> Callable[[], tuple[torch.Tensor, ...]]:
    """A PyTorch model is its own module, with seeded weights; any other is translated from its file."""
    entry = model.entry
    layout = torch.channels_last if len(entry.shape) == 4 else torch.channels_last_3d
    if entry.from_pytorch:
        image = torch.from_numpy(inputs.noise(entry.shape, seed=1)).to(device)
        module = modules.build(entry.network).to(device)
        seeding.seed(module, image)
        module.to(dtype=dtype, memory_format=layout)
    else:
        image = torch.from_numpy(np.load(model.input))
        module = torch_calls.translated(model, device, dtype)
    image = image.to(device, dtype).contiguous(memory_format=layout)

    def run() -> Any:
        with torch.no_grad():
            if entry.network != "rt_detr":
                return module(image)
            with _FillsOnDevice():
                return module(image)

    return run


def graph16(model: Model) -> Report:
    yardstick = yardstick_module("torch_peer")
    torch.backends.cudnn.benchmark = False  # seeding runs once in FP32, which needs no search
    run = prepare(model, "cuda", torch.float16)
    torch.backends.cudnn.benchmark = True
    for _ in range(3):
        run()
    return {"ms": yardstick.median_ms(yardstick.captured(run), repeats=100), "device": torch.cuda.get_device_name()}
