"""What the models are run on: photos where the weights are trained, and otherwise noise."""

import cv2
import numpy as np
from measure import SHARED
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def noise(shape: tuple[int, ...], seed: int) -> Floats:
    return np.random.default_rng(seed).random(shape, np.float32)


def photos(shape: tuple[int, ...]) -> Floats:
    """BGR from 0 to 1, stretched to an NCHW shape."""
    batch, channels, height, width = shape
    pixels = []
    for name in ("zidane.jpg", "bus.jpg")[:batch]:
        photo = cv2.imread(str(SHARED / "data" / "images" / name))
        if photo is None:
            raise SystemExit(f"{SHARED / 'data' / 'images' / name} is missing: set FOVEAL_SHARED")
        pixels.append(cv2.resize(photo, (width, height))[..., :channels])
    return np.ascontiguousarray(np.stack(pixels).transpose(0, 3, 1, 2) / 255, np.float32)


def normalised_photos(shape: tuple[int, ...]) -> Floats:
    """RGB, with ImageNet's mean and deviation taken out."""
    mean, deviation = np.reshape([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], (2, 3, 1, 1))
    return np.ascontiguousarray((photos(shape)[:, ::-1] - mean) / deviation, np.float32)
