"""Turns each kind of picture into a frame of the C API."""

from __future__ import annotations

import ctypes as c
import os
import struct
import sys
from typing import Any, Literal, NamedTuple, Protocol, Union

import numpy as np

from . import _abi as abi
from ._library import BYTES, Bytes, Path, choice
from ._views import DEVICE, DTYPES, HOST, UINT8, Tensor, View, address_of, is_dense, numpy_view, packed, view_of
from .buffer import Buffer
from .errors import UsageError
from .image import Image

Format = Literal["bgr", "rgb", "bgra", "rgba", "grey", "nv12", "i420"]
Matrix = Literal["auto", "bt601", "bt709", "bt2020"]
Range = Literal["auto", "limited", "full"]
RGB, BGR, RGBA, BGRA, GREY, NV12, I420 = range(len(abi.FORMATS))
FRAME_SIZE = c.sizeof(abi.Frame)
USUAL_FRAME = struct.Struct(f"NPiiqii{FRAME_SIZE - abi.Frame.ready.offset}x")
SAMPLE = DTYPES[UINT8]
# By the format that is asked for and the array's channels. An order of colours serves with alpha too, and for grey.
PACKED = {
    ("bgr", 3): BGR,
    ("bgr", 4): BGRA,
    ("bgr", 1): GREY,
    ("rgb", 3): RGB,
    ("rgb", 4): RGBA,
    ("rgb", 1): GREY,
    ("bgra", 4): BGRA,
    ("rgba", 4): RGBA,
    ("grey", 1): GREY,
}


class Frame(NamedTuple):
    """An array with a format of its own, or the planes of a YUV picture.

    NV12 and I420 are one array of 3/2 the picture's height, as OpenCV has them, unless `cb` is given: then `pixels` is
    the luma, `cb` NV12's interleaved chroma or I420's Cb, and `cr` I420's Cr. "auto" is BT.601 and limited.
    """

    pixels: Tensor
    format: Format
    cb: Tensor | None = None
    cr: Tensor | None = None
    matrix: Matrix = "auto"
    range: Range = "auto"


class PillowImage(Protocol):
    def getbands(self) -> Any: ...


Picture = Union[Path, Bytes, Image, Frame, Tensor, PillowImage]


def usual_frame(picture: Any, format: str) -> bytes | None:
    """A foveal_frame for a dense BGR or RGB array that needs no stream, in a third of the time of `frame_of`."""
    kind = type(picture)
    if kind is np.ndarray and picture.dtype is SAMPLE:
        address, shape, strides, memory = address_of(picture), picture.shape, picture.strides, HOST
    elif kind is Buffer and (view := picture._foveal_view()).dtype == UINT8 and view.stream is None:
        address, _, shape, strides, memory = view[:5]
    else:
        return None
    if len(shape) != 3 or format not in ("bgr", "rgb"):
        return None
    height, width, channels = shape
    if channels != 3 or strides != (width * 3, 3, 1) or not 0 < height * width < 2**31:
        return None
    return USUAL_FRAME.pack(FRAME_SIZE, address, width, height, 0, BGR if format == "bgr" else RGB, memory)


def frame_of(picture: Any, format: Format, views: list[View]) -> Any:
    """Adds to `views` the memory that the frame points into. `format` is for a bare array."""
    if type(picture) not in (np.ndarray, Buffer):
        if isinstance(picture, (str, *BYTES)) or hasattr(picture, "__fspath__"):
            picture = Image(picture if isinstance(picture, BYTES) else os.fspath(picture))
        if isinstance(picture, Image):
            return packed_frame(picture._rgb(), "rgb", views)
        if isinstance(picture, Frame):
            if picture.format in ("nv12", "i420"):
                return yuv_frame(picture, views)
            picture, format = picture.pixels, picture.format
        elif (pillow := sys.modules.get("PIL.Image")) and isinstance(picture, pillow.Image):
            return packed_frame(pillow_view(picture), "rgb", views)
    if format in ("nv12", "i420"):
        return yuv_frame(Frame(picture, format), views)
    return packed_frame(samples_of(picture, "the picture"), format, views)


def pillow_view(image: Any) -> View:
    # Pillow's own conversion would make 16 bits white. It opens some such files as 32-bit integers.
    if image.mode.startswith("I;16") or (image.mode == "I" and image.format in ("PNG", "PPM")):
        return numpy_view((np.asarray(image) >> 8).astype(np.uint8), "the picture")
    if image.mode in ("I", "F"):
        raise UsageError(f"the picture has Pillow's mode {image.mode}, of no known range; scale it to mode L")
    return numpy_view(np.asarray(image if image.mode in ("L", "RGB", "RGBA") else image.convert("RGB")), "the picture")


def samples_of(array: Any, what: str) -> View:
    view = view_of(array, what)
    if view.dtype != UINT8:
        raise UsageError(f"{what} holds {DTYPES[view.dtype]}; give uint8 levels from 0 to 255")
    if len(view.shape) not in (2, 3) or 0 in view.shape or max(view.shape) >= 2**31:
        raise UsageError(f"{what} has the shape {view.shape}; give height by width, or height by width by channels")
    return view


def row_bytes(view: View) -> int:
    return view.shape[1] * (view.shape[2] if len(view.shape) == 3 else 1)


def in_rows(view: View, views: list[View], gapless: bool = False, any_way_up: bool = False) -> tuple[int, int]:
    """The address and the pitch, of a copy where the samples of a row do not follow each other."""
    (height, width, *more), (pitch, step, *inner) = view.shape, view.strides
    channels = more[0] if more else 1
    pitch = pitch if height > 1 else width * channels
    follow = (step == channels or width == 1) and (channels == 1 or inner[0] == 1)
    if not follow or (abs(pitch) if any_way_up else pitch) < width * channels or (gapless and not is_dense(view)):
        if view.memory == DEVICE:
            raise UsageError(
                f"a picture on the GPU is read where it lies, but this one of {view.shape} has the strides "
                f"{view.strides}; make it contiguous"
            )
        view, pitch = packed(view), width * channels
    views.append(view)
    return view.address, pitch


def packed_frame(view: View, format: str, views: list[View]) -> Any:
    shape = view.shape
    code = PACKED.get((format, shape[2] if len(shape) == 3 else 1))
    if code is None:
        choice(abi.FORMATS, format, "format")
        remedy = "; put the channels last, as permute(1, 2, 0).contiguous() does" if shape[0] in (1, 3, 4) else ""
        raise UsageError(f"a picture of {shape} is not height by width by the channels of {format!r}{remedy}")
    if code <= BGR and view.strides == (shape[1] * 3, 3, 1):  # the usual picture, without the time for the rest
        views.append(view)
        return abi.Frame(FRAME_SIZE, view.address, shape[1], shape[0], shape[1] * 3, code, view.memory)
    if code <= BGR and view.strides[2] == -1:  # pixels[..., ::-1]
        view, code = view._replace(address=view.address - 2, strides=(*view.strides[:2], 1)), RGB + BGR - code
    address, pitch = in_rows(view, views, any_way_up=True)
    return abi.Frame(FRAME_SIZE, address, shape[1], shape[0], pitch, code, views[-1].memory)


def yuv_frame(frame: Frame, views: list[View]) -> Any:
    code, luma = abi.FORMATS.index(frame.format), samples_of(frame.pixels, "the picture")
    raw = abi.new(abi.Frame, format=code, width=luma.shape[1], height=luma.shape[0])
    raw.matrix, raw.range = choice(abi.MATRICES, frame.matrix, "matrix"), choice(abi.RANGES, frame.range, "range")
    planes = [samples_of(plane, "a chroma plane") for plane in (frame.cb, frame.cr) if plane is not None]
    if row_bytes(luma) != raw.width or (not planes and (raw.height % 3 or raw.width % 2)):
        raise UsageError(
            f"a picture of {luma.shape} is not {frame.format}, which has one channel, an even width and 3/2 of an even "
            "height; give the planes of an odd size as a Frame"
        )
    first = len(views)
    raw.data, raw.pitch = in_rows(luma, views, gapless=code == I420 and not planes)
    if not planes:
        raw.height = raw.height // 3 * 2
    else:
        count = 1 if code == NV12 else 2
        wanted = (raw.height + 1) // 2, (raw.width + 1) // 2 * 2 // count
        if [(plane.shape[0], row_bytes(plane)) for plane in planes] != [wanted] * count:
            raise UsageError(
                f"{frame.format} of {raw.width}x{raw.height} has {count} chroma plane(s) of {wanted}, "
                f"not {[plane.shape for plane in planes]}"
            )
        if any((plane.memory == DEVICE) != (luma.memory == DEVICE) for plane in planes):
            raise UsageError("a picture's planes must all be on the GPU, or all on the host")
        gapless = planes[0].strides != planes[-1].strides  # they have one pitch
        raw.cb, raw.chroma_pitch = in_rows(planes[0], views, gapless)
        if code == I420:
            raw.cr, _ = in_rows(planes[1], views, gapless)
    raw.memory = min(view.memory for view in views[first:])
    return raw
