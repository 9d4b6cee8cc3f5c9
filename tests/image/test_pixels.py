"""Decoding gives OpenCV's pixels exactly. It is reached through the C API, as a binding would."""

import ctypes
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from image_files import (
    PICTURE,
    as_opencv_reads,
    by_pillow,
    encode,
    every_kind,
    exif,
    four_ink_jpeg,
    segment,
    tiff,
    turned,
)

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = Path(os.environ.get("FOVEAL_BIN") or ROOT / "build" / "foveal").with_name("libfoveal.so")


class Frame(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("data", ctypes.POINTER(ctypes.c_uint8)),
        ("width", ctypes.c_int32),
        ("height", ctypes.c_int32),
        ("pitch", ctypes.c_int64),
        ("format", ctypes.c_int32),
        ("memory", ctypes.c_int32),
        ("ready", ctypes.c_void_p),
    )


@pytest.fixture(scope="module")
def decode():
    library = ctypes.CDLL(str(LIBRARY))
    library.foveal_last_error.restype = ctypes.c_char_p

    def to_bgr(data):
        image, frame = ctypes.c_void_p(), Frame(ctypes.sizeof(Frame))
        if library.foveal_image_load_bytes(data, ctypes.c_size_t(len(data)), ctypes.byref(image)):
            raise ValueError(library.foveal_last_error().decode())
        assert library.foveal_image_frame(image, ctypes.byref(frame)) == 0
        pixels = np.ctypeslib.as_array(frame.data, (frame.height, frame.width, 3))[..., ::-1].copy()
        library.foveal_image_destroy(image)
        return pixels

    return to_bgr


def check(decode, data, name=""):
    np.testing.assert_array_equal(decode(data), as_opencv_reads(data), err_msg=name, strict=True)


@pytest.mark.parametrize("folder", ["images", "coco64", "exif", "pngsuite"])
def test_real_files(decode, shared, folder):
    files = [path for path in (shared / "data" / folder).rglob("*") if path.suffix in (".jpg", ".png")]
    assert files
    for path in files:
        check(decode, path.read_bytes(), path.name)


@pytest.mark.parametrize("progressive", [0, 1])
def test_kinds_of_jpeg(decode, progressive):
    mode = cv2.IMWRITE_JPEG_PROGRESSIVE, progressive
    for sampling in (0x111111, 0x211111, 0x121111, 0x221111, 0x411111):
        check(decode, encode(".jpg", PICTURE, *mode, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling), hex(sampling))
    check(decode, encode(".jpg", PICTURE, *mode, cv2.IMWRITE_JPEG_RST_INTERVAL, 2))
    for picture in (PICTURE[..., 0], PICTURE[:1, :1], cv2.resize(PICTURE, (32738, 23))):
        check(decode, encode(".jpg", picture, *mode))


@pytest.mark.parametrize("transform", [0, 2])
def test_four_inks(decode, transform):
    check(decode, four_ink_jpeg(transform))


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_kinds_of_png(decode, channels, dtype):
    check(decode, encode(".png", np.random.default_rng(3).integers(0, np.iinfo(dtype).max, (5, 7, channels), dtype)))


def test_every_kind_of_every_format(decode):
    for name, data in every_kind().items():
        check(decode, data, name)


@pytest.mark.parametrize("extension", [".png", ".bmp", ".tif", ".webp"])
def test_odd_sizes(decode, extension):
    for size in (1, 1), (641, 479), (1, 300), (16383 if extension == ".webp" else 32738, 23):
        check(decode, encode(extension, cv2.resize(PICTURE, size)), str(size))


@pytest.mark.parametrize("order", "<>")
def test_orientations(decode, order):
    for orientation in range(10):
        for name, data in turned(orientation, order=order).items():
            check(decode, data, f"{orientation} {name}")
    assert all(decode(data).shape == (131, 77, 3) for data in turned(6, order=order).values())


def test_a_tiff_in_tiles_is_mirrored_as_a_whole(decode):
    """OpenCV mirrors each tile in its place."""
    tiles = [PICTURE[:16, left : left + 16].tobytes() for left in (0, 16)]
    np.testing.assert_array_equal(decode(tiff(32, 16, tiles, t274=2, t322=16, t323=16)), PICTURE[:16, 31::-1, ::-1])


def test_exif_that_is_cut_short_means_upright(decode):
    jpeg = encode(".jpg")
    for length in range(32):
        assert decode(jpeg[:2] + segment(0xE1, b"Exif\0\0" + exif(6, ">")[:length]) + jpeg[2:]).shape == PICTURE.shape


@pytest.mark.parametrize(
    "kind",
    [(".png",), (".jpg",), (".jpg", cv2.IMWRITE_JPEG_PROGRESSIVE, 1), (".jpg", cv2.IMWRITE_JPEG_RST_INTERVAL, 1)],
)
def test_a_file_cut_anywhere_is_refused(decode, kind):
    data = encode(kind[0], PICTURE[:20, :35], *kind[1:])
    for length in range(4, len(data) - 2):
        with pytest.raises(ValueError, match="truncated"):
            decode(data[:length])


@pytest.mark.parametrize(
    "name", ["RGBA-lossy.webp", "RGB-lossless.webp", "565.bmp", "runs.bmp", "pillow-RGB.tiff", "tiff_lzw.tiff"]
)
def test_a_file_of_the_other_formats_is_whole_or_refused(decode, name):
    data = every_kind(20, 17)[name]
    for length in range(12, len(data)):
        try:
            np.testing.assert_array_equal(decode(data[:length]), decode(data), err_msg=str(length))
        except ValueError as error:
            assert "truncated" in str(error)


def test_a_download_that_stopped_in_its_reserved_room_is_refused(decode):
    jpeg = encode(".jpg")
    with pytest.raises(ValueError, match="truncated"):
        decode(jpeg[: len(jpeg) // 2].ljust(len(jpeg), b"\0"))


def test_a_jpeg_that_lacks_no_pixel_is_taken(decode):
    jpeg = encode(".jpg")
    for data in (
        jpeg[:-2],
        jpeg + b"a trailer",
        jpeg + bytes(4096),
        jpeg[:-2] + bytes(4096),
        jpeg[:20] + b"\0\0" + jpeg[20:],
    ):
        np.testing.assert_array_equal(decode(data), decode(jpeg))


def test_damage_gives_pixels_or_an_error(decode):
    random = np.random.default_rng(4)
    refusals = 0
    for good in (encode(".jpg"), encode(".jpg", PICTURE, cv2.IMWRITE_JPEG_PROGRESSIVE, 1), encode(".png")):
        for _ in range(200):
            data = bytearray(good)
            data[random.integers(700)] = random.integers(256)
            try:
                assert decode(bytes(data)).size > 0
            except ValueError as error:
                assert str(error).startswith("image: ")
                refusals += 1
    assert refusals > 200


@pytest.mark.parametrize(
    ("words", "data"),
    {
        "empty": b"",
        "not a JPEG, PNG, WebP, BMP or TIFF": b"text",
        "GIF images": by_pillow("GIF", "P"),
        "HEIC images": b"\0\0\0\x18ftypheic",
        "a video": b"\0\0\0\x18ftypisom",
        "ends in .mkv": b"\x1a\x45\xdf\xa3",
        "web page": b"\n<!DOCTYPE html><title>404</title>",
        "git lfs pull": b"version https://git-lfs.github.com/spec/v1\n",
        "32-bit samples.*8 or 16 bits": encode(".tif", PICTURE.astype(np.float32)),
        "7 samples": tiff(1, 1, [bytes(7)], t277=7),
    }.items(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named(decode, words, data):
    with pytest.raises(ValueError, match=words):
        decode(data)
