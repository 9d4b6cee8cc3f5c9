"""Decoding gives OpenCV's pixels exactly. It is reached through the C API, as a binding would."""

import ctypes
import os
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = Path(os.environ.get("FOVEAL_BIN") or ROOT / "build" / "foveal").with_name("libfoveal.so")
DATA = Path(os.environ.get("FOVEAL_SHARED") or ROOT.parent / "shared") / "data"
PICTURE = cv2.resize(np.random.default_rng(1).integers(0, 256, (9, 13, 3), np.uint8), (131, 77))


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
    expected = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    np.testing.assert_array_equal(decode(data), expected, err_msg=name, strict=True)


def encode(extension, picture=PICTURE, *options):
    return cv2.imencode(extension, picture, options)[1].tobytes()


def segment(marker, body):
    return bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + body


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def exif(orientation, order):
    entries = struct.pack(order + "HHII", 0x100, 4, 1, 131) + struct.pack(order + "HHIH2x", 0x112, 3, 1, orientation)
    return {"<": b"II", ">": b"MM"}[order] + struct.pack(order + "HIH", 42, 8, 2) + entries + bytes(4)


def four_ink_jpeg(transform):
    """A row of flat 8x8 blocks. OpenCV cannot write CMYK (transform 0) or YCCK (2)."""
    levels = np.random.default_rng(2).integers(-128, 128, (200, 4))
    bits = ""
    for step in np.diff(levels, axis=0, prepend=0).ravel().tolist():
        size = step.bit_length()
        value = format(step if step > 0 else step + 2**size - 1, f"0{size}b") if size else ""
        bits += f"{size:04b}{value}0"
    bits += "1" * (-len(bits) % 8)
    return b"".join(
        [
            b"\xff\xd8",
            segment(0xEE, b"Adobe\0\x64\0\0\0\0" + bytes([transform])),
            segment(0xDB, bytes([0] + [8] * 64)),
            segment(0xC0, struct.pack(">BHHB", 8, 8, 8 * 200, 4) + b"".join(bytes([i, 0x11, 0]) for i in range(4))),
            segment(0xC4, bytes([0x00, 0, 0, 0, 10, *bytes(12), *range(10), 0x10, 1, *bytes(15), 0])),
            segment(0xDA, bytes([4, 0, 0, 1, 0, 2, 0, 3, 0, 0, 63, 0])),
            int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0"),
            b"\xff\xd9",
        ]
    )


@pytest.mark.parametrize("folder", ["images", "coco64", "exif", "pngsuite"])
def test_real_files(decode, folder):
    if not DATA.is_dir():
        pytest.skip("the third-party test data is not in ../shared or $FOVEAL_SHARED")
    files = [path for path in (DATA / folder).rglob("*") if path.suffix in (".jpg", ".png")]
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


@pytest.mark.parametrize("order", "<>")
def test_orientations(decode, order):
    jpeg, png = encode(".jpg"), encode(".png")
    for orientation in range(10):
        data = exif(orientation, order)
        check(decode, jpeg[:2] + segment(0xE1, b"Exif\0\0" + data) + jpeg[2:])
        for place in (33, -12):  # before the pixels and after them
            check(decode, png[:place] + chunk(b"eXIf", data) + png[place:])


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


def test_other_files_are_named(decode):
    huge = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">IIB4s", 99999, 99999, 8, bytes(4))) + chunk(b"IDAT", b"")
    for data, words in ((b"", "empty"), (b"text", "not a JPEG or PNG"), (encode(".bmp"), "BMP"), (huge, "99999x99999")):
        with pytest.raises(ValueError, match=words):
            decode(data)
