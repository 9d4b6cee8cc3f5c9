"""Videos whose frames can be told apart by what the colour detector finds in them."""

import functools
import subprocess

import cv2
import numpy as np
from cameras import FFMPEG


@functools.cache
def has_h264_encoder():
    return "libx264" in subprocess.run([FFMPEG, "-v", "error", "-encoders"], capture_output=True, text=True).stdout


def encode(name, frames, *options, rate=30):
    """`frames` are RGB. H.264 without B-frames, as cameras send, where this FFmpeg can write it."""
    height, width = frames[0].shape[:2]
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", str(rate), "-i", "pipe:"]
    codec = ["libx264", "-preset", "ultrafast", "-qp", "10"] if has_h264_encoder() else ["mpeg4", "-q:v", "2"]
    command = [FFMPEG, "-v", "error", "-y", *source, "-c:v", *codec, "-pix_fmt", "yuv420p", "-g", "8", *options, name]
    subprocess.run(command, input=b"".join(frame.tobytes() for frame in frames), check=True)
    return name


def counting_frames(count, colour=(255, 0, 0), scale=1):
    """Frame i paints the i-th of the detector's 8x8 cells."""
    frames = np.zeros((count, 8, 8, 3), np.uint8)
    for i, frame in enumerate(frames):
        frame[i // 8 % 8, i % 8] = colour
    return frames.repeat(16 * scale, 1).repeat(16 * scale, 2)


def counting(name, count=64, *options, **look):
    return encode(name, counting_frames(count, **look), *options)


def cell_of(result):
    [found] = result["detections"]
    column, row = (round(edge * 8 / result["width"]) for edge in found["box"][:2])
    return row * 8 + column


def marked(name, width, height, count):
    """A red marker from 5/8 to 7/8 of the width, and from 1/4 to 3/4 of the height."""
    frame = np.zeros((height, width, 3), np.uint8)
    frame[height // 4 : height * 3 // 4, width * 5 // 8 : width * 7 // 8] = (255, 0, 0)
    return encode(name, [frame] * count)


def finds_the_marker(result):
    """The cells that it fills, give or take a pixel of the network's input."""
    boxes = np.array([found["box"] for found in result["detections"] if found["score"] > 0.9]).reshape(-1, 4)
    boxes = boxes / ([result["width"], result["height"]] * 2)
    return len(boxes) >= 2 and (boxes[:, :2] >= [0.6, 0.22]).all() and (boxes[:, 2:] <= [0.9, 0.78]).all()


def frames_in(path):
    """As a player that is not foveal sees them."""
    video, frames = cv2.VideoCapture(str(path)), []
    while (frame := video.read()[1]) is not None:
        frames.append(frame)
    return frames
