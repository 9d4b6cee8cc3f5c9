"""Small videos for the tests. `python clips.py FOLDER` writes them all, for a machine whose FFmpeg cannot."""

import struct
import subprocess
import sys
from pathlib import Path

import numpy as np

# Not a multiple of 16 either way, so that each is coded larger and cropped.
WIDTH, HEIGHT = 200, 152
BARS = np.array(
    [
        *[(191, 191, 191), (191, 191, 0), (0, 191, 191), (0, 191, 0), (191, 0, 191), (191, 0, 0), (0, 0, 191)],
        *[(0, 0, 0), (255, 255, 255), (224, 172, 105)],
    ]
)
LUMA_WEIGHTS = {"601": (0.299, 0.114), "709": (0.2126, 0.0722), "2020": (0.2627, 0.0593)}
H264 = ["-c:v", "libx264", "-pix_fmt", "yuv420p"]
HEVC = ["-c:v", "libx265", "-x265-params", "log-level=none:pools=none"]
CAMERA = [*H264, "-preset", "ultrafast", "-g", "10", "-threads", "1"]


def ffmpeg(*arguments, data=None):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=data or b"", stdout=subprocess.PIPE, check=True).stdout


def bars(matrix, full=False, bits=8, tagged=True):
    """Upright bars of BARS, in YUV by the standards' own formulas."""

    def make(path):
        kr, kb = LUMA_WEIGHTS[matrix]
        red, green, blue = np.repeat(BARS / 255, WIDTH // len(BARS), axis=0).T
        y = kr * red + (1 - kr - kb) * green + kb * blue
        level = 2 ** (bits - 8)
        black, white, swing = (0, 2**bits - 1, 2**bits - 1) if full else (16 * level, 219 * level, 224 * level)
        planes = [np.tile(black + white * y, HEIGHT)]
        for difference in ((blue - y) / (2 - 2 * kb), (red - y) / (2 - 2 * kr)):
            planes.append(np.tile(128 * level + swing * difference[::2], HEIGHT // 2))
        data = np.concatenate(planes).round().astype("u1" if bits == 8 else "<u2").tobytes()
        space = {"601": "smpte170m", "709": "bt709", "2020": "bt2020nc"}[matrix]
        tags = ["-colorspace", space, "-color_range", "pc" if full else "tv"] if tagged else []
        source = ["-f", "rawvideo", "-pix_fmt", "yuv420p" if bits == 8 else "yuv420p10le", "-s", f"{WIDTH}x{HEIGHT}"]
        ffmpeg(*source, *tags, "-i", "-", *(H264 if bits == 8 else HEVC), "-crf", 1, *tags, path, data=data * 2)

    return make


def scene(*options, size=f"{WIDTH}x{HEIGHT}", frames=10):
    """A moving test card, 25 frames a second."""
    source = ["-f", "lavfi", "-i", f"testsrc=size={size}:rate=25", "-frames:v", frames]
    return lambda path: ffmpeg(*source, *options, path)


def turned(a, b, c, d):
    """With this display matrix, as a phone writes it."""

    def make(path):
        scene(*H264, frames=1)(path)
        data = bytearray(path.read_bytes())
        struct.pack_into(">5i", data, data.index(b"tkhd") + 44, *(value << 16 for value in (a, b, 0, c, d)))
        path.write_bytes(data)

    return make


def joined(*parts):
    def make(path):
        data = b""
        for part in parts:
            part(path)
            data += path.read_bytes()
        path.write_bytes(data)

    return make


RECIPES = {
    "bars_601.mp4": bars("601"),
    "bars_601_full.mp4": bars("601", full=True),
    "bars_709.mp4": bars("709"),
    "bars_709_full.mp4": bars("709", full=True),
    "bars_2020_10bit.mp4": bars("2020", bits=10),
    "bars_untagged.mp4": bars("601", tagged=False),
    "bars_untagged_709_full.mp4": bars("709", full=True, tagged=False),
    "h264.mp4": scene(*H264, "-g", 25, "-movflags", "faststart", frames=75),
    "h264.mkv": scene(*H264, "-g", 25, frames=75),
    "h264.ts": scene(*H264),
    "hevc.mp4": scene(*HEVC, "-pix_fmt", "yuv420p"),
    "hevc_10bit.mp4": scene(*HEVC, "-pix_fmt", "yuv420p10le"),
    "cropped.mp4": scene(*CAMERA, "-bsf:v", "h264_metadata=crop_left=6:crop_top=10"),
    "h264_444.mp4": scene("-c:v", "libx264", "-pix_fmt", "yuv444p"),
    "tiny.mp4": scene(*CAMERA, size="32x12"),
    "odd.webm": scene("-c:v", "libvpx-vp9", "-deadline", "realtime", "-pix_fmt", "yuv420p", size="201x151"),
    "mjpeg.avi": scene("-c:v", "mjpeg", "-pix_fmt", "yuvj422p"),
    "yuyv.avi": scene("-c:v", "rawvideo", "-pix_fmt", "yuyv422", frames=2),
    "rgb555.avi": scene("-c:v", "rawvideo", "-pix_fmt", "rgb555le", frames=2),
    "clockwise.mp4": turned(0, 1, -1, 0),
    "anticlockwise.mp4": turned(0, -1, 1, 0),
    "upside_down.mp4": turned(-1, 0, 0, -1),
    "mirrored.mp4": turned(-1, 0, 0, 1),
    "sizes.h264": joined(*(scene(*H264, size=size) for size in ("320x180", "480x270", "160x120"))),
    "shrinking.h264": joined(scene(*CAMERA), scene(*CAMERA, size="32x12"), scene(*CAMERA)),
    "camera.mp4": scene(*CAMERA, frames=50),
    "camera_large.mp4": scene(*CAMERA, size="640x360", frames=50),
    "camera_keyframes.mp4": scene(*CAMERA, "-g", 1, frames=50),
    "sound.mp4": lambda path: ffmpeg("-f", "lavfi", "-i", "sine=duration=0.2", path),
}

if __name__ == "__main__":
    for name, recipe in RECIPES.items():
        recipe(Path(sys.argv[1]) / name)
