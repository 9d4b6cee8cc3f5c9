"""A V4L2 camera that exists only for programs started while the `webcam` fixture lives: see video/mock/camera.cpp."""

import cv2
import numpy as np


def yuyv(rgb):
    """BT.601 in the limited range, which is V4L2's default. Two pixels share the first one's chroma."""
    red, green, blue = np.moveaxis(rgb / 255, -1, 0)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    chroma = np.stack([(blue - luma) / 1.772, (red - luma) / 1.402], -1)[:, ::2].reshape(luma.shape)
    return np.stack([16 + 219 * luma, 128 + 224 * chroma], -1).round().astype(np.uint8).tobytes()


def mjpeg(rgb):
    """As USB cameras send it: 4:2:2, and without the Huffman tables."""
    settings = [cv2.IMWRITE_JPEG_QUALITY, 100, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422]
    data = cv2.imencode(".jpg", rgb[..., ::-1].copy(), settings)[1].tobytes()
    return data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xda") :]


ENCODERS = {"YUYV": yuyv, "MJPG": mjpeg}


class MockCamera:
    path = "/dev/video-mock"

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def offer(self, code, pictures):
        """Adds a mode that shows the RGB pictures in a loop, and returns the file of each."""
        height, width = pictures[0].shape[:2]
        mode = self.folder / f"{code}_{width}x{height}"
        mode.mkdir()
        files = [mode / f"{i:03}" for i in range(len(pictures))]
        for file, picture in zip(files, pictures, strict=True):
            file.write_bytes(ENCODERS[code](picture))
        return files

    def become(self, state):
        """stalled, unplugged, metadata or working."""
        (self.folder / state).touch()
        for other in {"stalled", "unplugged", "metadata"} - {state}:
            (self.folder / other).unlink(missing_ok=True)
