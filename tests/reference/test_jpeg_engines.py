"""Folders through the GPU's JPEG engines give what they give through libjpeg-turbo."""

import json
import struct
from pathlib import Path

import cv2
from agreement import Agreement


def encode(pixels, *options):
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 95, *options])[1].tobytes()


def with_orientation(jpeg, orientation):
    exif = b"Exif\0\0MM" + struct.pack(">HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, orientation, 0, 0)
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]


def test_mixed_folder_cuda(foveal, shared, report, jpeg_engines, tmp_path):
    photo = cv2.imread(str(shared / "data/images/bus.jpg"))
    plain = encode(photo)
    # What each EXIF orientation turns upright.
    stored = [photo, photo[:, ::-1], photo[::-1, ::-1], photo[::-1]]
    stored += [pixels.transpose(1, 0, 2) for pixels in stored]
    for_gpu = {f"turn{i}.jpg": with_orientation(encode(pixels), i) for i, pixels in enumerate(stored, 1)}
    for_gpu |= {"grey.jpg": encode(photo[..., 1]), "restarts.jpg": encode(photo, cv2.IMWRITE_JPEG_RST_INTERVAL, 7)}
    for_cpu = {
        "progressive.jpg": encode(photo, cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
        "png.jpg": cv2.imencode(".png", photo)[1].tobytes(),
        "no_end.jpg": plain[:-2],
        "tiny.jpg": encode(photo[:5, :3]),
    }
    bad = {
        "empty.jpg": b"",
        "half.jpg": plain[: len(plain) // 2],
        "closed.jpg": plain[: len(plain) // 2] + plain[-2:],
        "overwritten.jpg": plain[:9000] + bytes(range(255, 0, -1)) * 8 + plain[11040:],
    }
    folder = tmp_path / "photos"
    folder.mkdir()
    files = for_gpu | for_cpu | bad
    for copy in range(8):  # enough for more than one batch
        for name, data in files.items():
            (folder / f"{copy}-{name}").write_bytes(data)

    def detect(decode):
        options = ["--json", "--device", "cuda", "--precision", "fp16", "--tune", "off", "--decode", decode]
        done = foveal("detect", shared / "data/models/yolov8n.onnx", folder, *options, status=1)
        rows = [json.loads(line) for line in done.stdout.splitlines()]
        assert [row["source"] for row in rows] == sorted(map(str, folder.iterdir()))
        return [(Path(row["source"]).name[2:], row) for row in rows]

    agreement = Agreement(pixels=2, score=0.02, iou_threshold=0.7, iou_margin=0.01)
    for (name, found), (_, expected), (_, forced) in zip(detect("auto"), detect("cpu"), detect("gpu"), strict=True):
        assert ("error" in found, "error" in forced) == (name in bad, name not in for_gpu), (found, forced)
        if name in bad:
            assert found == expected
        else:
            assert (found["width"], found["height"]) == ((3, 5) if name == "tiny.jpg" else (810, 1080))
            agreement.add(name, found["detections"], expected["detections"])
    report(str(agreement))
    assert agreement.share >= 0.97, "\n".join(agreement.disagreements)
