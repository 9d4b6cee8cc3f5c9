"""Detectors and classifiers, on every kind of picture."""

import concurrent.futures
import pickle
import shutil
from unittest import mock

import cv2
import foveal
import numpy as np
import onnx
import PIL.Image
import pytest
import text_models
from producers import OldDLPack, OnlyCudaInterface, OnlyDLPack


def as_printed(found):
    """In the command's JSON, without the mask."""
    fields = {"class_id": found.class_id, "label": found.label, "score": found.score, "box": found.box}
    return (
        fields
        | ({"keypoints": found.keypoints} if found.keypoints else {})
        | (found.rotated._asdict() if found.rotated else {})
    )


def in_fp32(fields):
    return {
        key: value if key == "label" else np.float32(value).tolist() for key, value in fields.items() if key != "mask"
    }


def runs_of(counts):
    """Reads COCO's string."""
    runs, value, shift = [], 0, 0
    for code in (ord(letter) - 48 for letter in counts):
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            value -= (code >> 4 & 1) << shift
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return tuple(runs)


@pytest.mark.parametrize("task", ["detect", "segment", "pose", "obb"])
def test_results_and_drawing_are_the_commands(task, toy, pictures, command, device, tmp_path):
    flags = "--device", device, "--tune", "off", "--threads", "1", "--conf", "0.3", "--iou", "0.5", "--max-det", "6"
    (printed,) = command("detect", toy(task), pictures[1], *flags, "--save", tmp_path / "theirs.png")
    detector = foveal.Detector(toy(task), device=device, tune=False, threads=1, max_detections=6)
    image = foveal.Image(pictures[1])
    found = detector.detect(image, confidence=0.3, iou=0.5)

    assert (detector.task, detector.family, detector.device) == (task, "yolov8", printed["device"])
    assert len(found) > 1 and found.truncated == printed.get("truncated", False)
    assert [in_fp32(as_printed(one)) for one in found] == [in_fp32(one) for one in printed["detections"]]
    assert pickle.loads(pickle.dumps(detector.detect(image, confidence=0.3, iou=0.5))) == found
    assert [result.detections for result in detector.stream(pictures[1], confidence=0.3, iou=0.5)] == [found]
    if task == "segment":
        assert [one.mask.runs for one in found] == [runs_of(one["mask"]["counts"]) for one in printed["detections"]]
        mask = max((one.mask for one in found), key=lambda mask: len(mask.runs))
        assert mask.pixels().shape == (97, 211) and mask.pixels().sum() == sum(mask.runs[1::2]) > 0
        assert np.flatnonzero(mask.pixels().T)[0] == mask.runs[0]
    image.draw(found)
    image.save(tmp_path / "ours.png")
    assert (tmp_path / "ours.png").read_bytes() == (tmp_path / "theirs.png").read_bytes()


def test_classes_are_the_commands(pictures, command, device, tmp_path):
    path = tmp_path / "tint.onnx"
    graph = "(float[1, 3, 8, 8] x) => (float[1, 3, 1, 1] y) { y = GlobalAveragePool(x) }"
    path.write_bytes(text_models.parse(graph).SerializeToString())
    flags = "--device", device, "--tune", "off", "--top", "2", "--mean", "9", "--std", "50,60,70", "--fit", "stretch"
    printed = [[in_fp32(one) for one in line["classes"]] for line in command("classify", path, *pictures, *flags)]
    classifier = foveal.Classifier(
        path, device=device, tune=False, top=2, mean=9, deviation=(50, 60, 70), fit="stretch"
    )
    ranked = classifier.classify_batch(pictures)
    assert [[one._asdict() for one in classes] for classes in ranked] == printed
    assert classifier.classify(cv2.imread(str(pictures[2]))) == classifier.classify(pictures[2], stream=0) == ranked[2]
    with foveal.ClassifierContext(classifier) as context:
        context.enqueue(pictures[:1])
        assert context.wait() == ranked[:1]
    assert [result.classes for result in classifier.stream(pictures[0].parent)] == ranked
    with pytest.raises(foveal.UsageError, match=r"^pictures\[2\]: "):
        classifier.classify_batch([*pictures[:2], None])


def test_every_kind_of_picture_gives_the_same(detector, pictures, pixels):
    expected = detector.detect(pictures[1])
    rgb = pixels[..., ::-1].copy()
    frozen = pixels.copy()
    frozen.flags.writeable = False
    on_device = foveal.Buffer.of(pixels, device=detector.device)
    kinds = {
        "text": str(pictures[1]),
        "bytes": pictures[1].read_bytes(),
        "memoryview": memoryview(pictures[1].read_bytes()),
        "Image": foveal.Image(pictures[1]),
        "Image.pixels": foveal.Image(pictures[1]).pixels(),
        "array": pixels,
        "with alpha": cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA),
        "Frame": foveal.Frame(rgb, "rgb"),
        "Frame with alpha": foveal.Frame(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGBA), "rgba"),
        "PIL": PIL.Image.open(pictures[1]),
        "PIL with alpha": PIL.Image.fromarray(rgb).convert("RGBA"),
        "PIL in CMYK": PIL.Image.fromarray(rgb).convert("CMYK"),
        "DLPack": OnlyDLPack(frozen),
        "old DLPack": OldDLPack(pixels),
        "pinned": foveal.Buffer.of(pixels, memory="pinned", device=detector.device),
        "pinned array": np.asarray(foveal.Buffer.of(pixels, memory="pinned", device=detector.device)),
        "device": on_device,
        "device by DLPack": OnlyDLPack(on_device),
    } | ({"CUDA's interface": OnlyCudaInterface(on_device)} if detector.device != "cpu" else {})
    assert len(expected) > 1 and detector.detect(rgb) != expected == detector.detect(rgb, format="rgb")
    assert [kind for kind, picture in kinds.items() if detector.detect(picture) != expected] == []
    assert detector.detect_batch(kinds.values()) == [expected] * len(kinds)


def test_grey(detector, pixels, tmp_path):
    grey = pixels[..., 1]
    deep = PIL.Image.fromarray(grey.astype(np.uint16) * 257)
    expected = detector.detect(np.dstack([grey] * 3), confidence=0.05)
    kinds = [grey, grey.copy(), grey[..., None], PIL.Image.fromarray(grey), deep]
    deep.convert("I").save(tmp_path / "deep.pgm")
    kinds.append(PIL.Image.open(tmp_path / "deep.pgm"))
    assert len(expected) > 0 and detector.detect_batch(kinds, confidence=0.05) == [expected] * len(kinds)
    for mode in "I", "F":
        with pytest.raises(foveal.UsageError, match=f"mode {mode}"):
            detector.detect(deep.convert(mode))


def test_labels_by_number(toy):
    for labels in {2: "c", 0: "a", 1: "b"}, {"1": "b", "0": "a", "2": "c"}:
        assert foveal.Detector(toy(), device="cpu", labels=labels).labels == ("a", "b", "c")
    with pytest.raises(foveal.UsageError, match="from the numbers"):
        foveal.Detector(toy(), device="cpu", labels={"b": 1, "a": 0, "c": 2})


def test_numbers_beyond_their_range(detector, pixels):
    for options in {"iou": -1}, {"classes": [2**32 + 1]}:
        with pytest.raises(foveal.UsageError, match="cannot be"):
            detector.detect(pixels, **options)
    for option in "batch", "threads", "max_detections":
        with pytest.raises(foveal.UsageError, match=f"{option} cannot be"):
            foveal.Detector("absent.onnx", **{option: 2**32 + 1})


def test_views_match_a_packed_copy(detector, pixels):
    views = {
        "cropped": pixels[5:70, 11:150],
        "upside down": pixels[::-1],
        "mirrored": pixels[:, ::-1],
        "channels reversed": pixels[..., ::-1],
        "cropped with channels reversed": pixels[3:, :-9, ::-1],
        "thinned": pixels[::2, ::3],
        "transposed": pixels.transpose(1, 0, 2),
        "planar": pixels.transpose(2, 0, 1).copy().transpose(1, 2, 0),
        "alpha cut off": cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)[..., :3],
        "a row repeated": np.broadcast_to(pixels[9], pixels.shape),
        "a pixel": pixels[4:5, 4:5],
        "a column": pixels[:, 4:5],
        "a row": pixels[4][None],
        "very wide": np.tile(pixels[:23], (1, 156, 1))[:, :32738],
    }
    for name, view in views.items():
        expected = detector.detect(view.copy(), confidence=0.01)
        assert len(expected) > 0, name
        assert (
            detector.detect(view, confidence=0.01) == expected == detector.detect(OnlyDLPack(view), confidence=0.01)
        ), name


def test_yuv(detector, pixels):
    i420 = cv2.cvtColor(pixels[:96, :210], cv2.COLOR_BGR2YUV_I420)
    luma, (cb, cr) = i420[:96], i420[96:].reshape(2, 48, 105)
    chroma = np.dstack([cb, cr])
    nv12 = np.vstack([luma, chroma.reshape(48, 210)])

    def padded(plane):
        return np.pad(plane, [(0, 0), (0, 6)])[:, :-6]

    def on_device(plane):
        return foveal.Buffer.of(plane, device=detector.device)

    expected = detector.detect(i420, format="i420")
    frames = [
        foveal.Frame(nv12, "nv12"),
        foveal.Frame(padded(nv12), "nv12"),
        foveal.Frame(padded(i420), "i420"),
        foveal.Frame(luma, "nv12", chroma),
        foveal.Frame(padded(luma), "i420", padded(cb), cr, "bt601", "limited"),
        foveal.Frame(on_device(nv12), "nv12"),
        foveal.Frame(on_device(luma), "i420", on_device(cb), on_device(cr)),
    ]
    assert detector.detect_batch(frames) == [expected] * len(frames)
    assert detector.detect(foveal.Frame(nv12, "nv12", range="full")) != expected
    # OpenCV repeats the chroma's samples, and rounds otherwise.
    converted = detector.detect(cv2.cvtColor(i420, cv2.COLOR_YUV2BGR_I420))
    assert expected[0].class_id == converted[0].class_id and expected[0].box == pytest.approx(converted[0].box, abs=1)


def test_1080_rows_of_a_decoders_1088(detector, pixels):
    i420 = cv2.cvtColor(cv2.resize(pixels, (1920, 1080)), cv2.COLOR_BGR2YUV_I420)
    luma, chroma = i420[:1080], np.dstack(i420[1080:].reshape(2, 540, 960))
    surface = np.full((1088 * 3 // 2, 2048), 255, np.uint8)
    surface[:1080, :1920], surface[1088:1628, :1920] = luma, chroma.reshape(540, 1920)
    padded = foveal.Frame(surface[:1080, :1920], "nv12", surface[1088:1628, :1920].reshape(540, 960, 2))
    assert detector.detect(padded) == detector.detect(i420, format="i420") != []


def test_with_every_anchor_a_candidate_a_busy_machine_changes_nothing(detector, toy, pixels):
    options = {"confidence": 0, "max_detections": 5}
    expected = detector.detect(pixels, **options)
    assert len(expected) == 5 and expected.truncated
    threaded = foveal.Detector(toy(), device=detector.device, tune=False, threads=4, batch=4)
    with concurrent.futures.ThreadPoolExecutor(16) as threads:
        repeats = list(threads.map(lambda _: threaded.detect(pixels, **options), range(64)))
    assert all(found == expected and found.truncated for found in repeats)
    for best in {found.class_id: found for found in reversed(detector.detect(pixels, confidence=0))}.values():
        assert detector.detect(pixels, confidence=0, classes=best.class_id, max_detections=1) == [best]


def test_a_call_that_is_interrupted_halfway_spoils_no_other(detector, pixels):
    expected = detector.detect_batch([pixels])[0]
    with mock.patch("foveal.detector.BoxCall._first", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        detector.detect(np.roll(pixels, 13, 1))
    assert detector.detect(pixels) == expected


def test_batches_and_threads_match_single_runs(detector, pixels):
    distinct = [np.roll(pixels, 13 * turn, 1)[: 97 - turn] for turn in range(16)]
    alone = [detector.detect(picture) for picture in distinct]
    assert len({found.scores.tobytes() for found in alone}) == 16
    for count in (0, 1, 3, detector.batch, detector.batch + 1):
        assert detector.detect_batch(distinct[:count][::-1]) == alone[:count][::-1]
    order = np.random.default_rng(0).permutation(16)
    assert detector.detect_batch(distinct[place] for place in order) == [alone[place] for place in order]
    assert detector.detect_batch(distinct, stream=0) == alone
    assert detector.detect_batch(np.stack([distinct[0]] * 2)) == [alone[0]] * 2
    with concurrent.futures.ThreadPoolExecutor(16) as threads:
        assert list(threads.map(detector.detect, distinct * 4)) == alone * 4
    with foveal.DetectorContext(detector) as context:
        context.enqueue(picture.copy() for picture in distinct[:3])
        with pytest.raises(foveal.UsageError, match="in flight"):
            context.enqueue(distinct[:1])
        assert context.wait() == alone[:3]


def test_options_and_columns(detector, pixels):
    found = detector.detect(pixels, confidence=0.05)
    assert found.boxes.tolist() == [list(one.box) for one in found]
    assert list(zip(found.class_ids, found.scores, strict=True)) == [(one.class_id, one.score) for one in found]
    label = found[-1].label
    assert detector.detect(pixels, confidence=0.05, classes=[label]) == [one for one in found if one.label == label]
    assert {one.label for one in detector.detect(pixels, confidence=0.05, classes=found[-1].class_id)} == {label}
    assert detector.detect(pixels, confidence=0.05, max_detections=2) == found[:2]
    nothing = detector.detect(pixels, confidence=1)
    assert not nothing and nothing.boxes.shape == (0, 4)


def test_paths_of_any_script(toy, pictures, device, tmp_path):
    folder = tmp_path / "모델 模型 é"
    folder.mkdir()
    model, picture = folder / "检测.onnx", shutil.copy(pictures[0], folder / "사진.png")
    onnx.save(onnx.load(toy()), model, save_as_external_data=True, location="权重 é", size_threshold=200)
    detector = foveal.Detector(model, device=device, tune=False, cache_dir=folder / "缓存", labels=["猫", "犬", "é"])
    found = detector.detect(picture)
    assert found[0].label in ("猫", "犬", "é")
    assert [(result.name, result.detections) for result in detector.stream(folder)] == [(str(picture), found)]


@pytest.mark.parametrize(
    ("picture", "options", "error", "message"),
    [
        ("absent.png", {}, foveal.SourceError, "absent.png"),
        ("a\0.png", {}, foveal.UsageError, "NUL"),
        (b"not a picture", {}, foveal.SourceError, "JPEG"),
        (None, {}, foveal.UsageError, "NoneType"),
        (np.zeros((8, 8, 3), np.float32), {}, foveal.UsageError, "holds float32; give uint8"),
        (np.zeros((3, 8, 8), np.uint8), {}, foveal.UsageError, "channels last"),
        (np.zeros((0, 8, 3), np.uint8), {}, foveal.UsageError, "shape"),
        (np.zeros((8, 8, 3), np.uint8), {"format": "yuv"}, foveal.UsageError, "format is one of"),
        (np.zeros((8, 8, 3), np.uint8), {"format": "rgba"}, foveal.UsageError, "channels of 'rgba'"),
        (np.zeros((8, 8), np.uint8), {"format": "nv12"}, foveal.UsageError, "3/2"),
        (foveal.Frame(np.zeros((8, 8), np.uint8), "nv12", np.zeros((4, 4), np.uint8)), {}, foveal.UsageError, "chroma"),
        (np.zeros((8, 8), np.uint8), {"classes": ["zebra"]}, foveal.UsageError, "no class 'zebra'"),
        (np.zeros((8, 8), np.uint8), {"classes": []}, foveal.UsageError, "empty"),
        (np.zeros((8, 8), np.uint8), {"confidence": 2}, ValueError, "from 0 to 1"),
        (np.zeros((8, 8), np.uint8), {"conf": 0.5}, TypeError, "no option 'conf'; there are confidence"),
    ],
)
@pytest.mark.parametrize("device", ["cpu"])
def test_a_wrong_call_says_why(detector, picture, options, error, message):
    with pytest.raises(error, match=message):
        detector.detect(picture, **options)


@pytest.mark.parametrize("device", ["cpu"])
@pytest.mark.parametrize("place", [0, 5])
def test_a_bad_picture_among_many_is_told_by_its_place(detector, pixels, place):
    given = [pixels] * 7
    given[place] = None
    with pytest.raises(foveal.UsageError, match=rf"^pictures\[{place}\]: .*NoneType"):
        detector.detect_batch(given)
    given[place] = b"not a picture"
    with pytest.raises(foveal.SourceError, match=rf"^pictures\[{place}\]: "):
        detector.detect_batch(given)
