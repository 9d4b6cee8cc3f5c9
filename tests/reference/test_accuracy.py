"""`foveal eval` on COCO's photos, against Ultralytics' figure and pycocotools."""

import json

import cv2
import numpy as np
import pytest
from library import has_bf16

# What Ultralytics' validator gives this file on these photos.
ULTRALYTICS = {"map50_95": 0.428, "map50": 0.571}


def evaluate(foveal, shared, dataset, *flags):
    return json.loads(foveal("eval", shared / "data/models/yolov8n.onnx", dataset, "--json", *flags).stdout)


def test_yolov8n_scores_as_in_ultralytics(foveal, shared, device, report):
    flags = shared / "data/coco64", "--device", device, "--tune", "off", "--precision"
    exact = evaluate(foveal, shared, *flags, "fp32")
    report(f"mAP50-95 {exact['map50_95']:.4f}, mAP50 {exact['map50']:.4f}")
    assert (exact["images"], exact["scoring"]) == (64, "ultralytics")
    assert {key: exact[key] for key in ULTRALYTICS} == pytest.approx(ULTRALYTICS, abs=0.005)
    if device == "cuda":
        half = evaluate(foveal, shared, *flags, "fp16")
        report(f"in FP16, mAP50-95 {half['map50_95']:.4f}, mAP50 {half['map50']:.4f}")
        assert half["map50_95"] == pytest.approx(exact["map50_95"], abs=0.003)


@pytest.mark.skipif(not has_bf16(), reason="the CPU lacks AVX512-BF16")
def test_bf16_keeps_the_accuracy(foveal, shared, report):
    # The thread count chooses the kernels, and so what is rounded. On 64 photos one box can move mAP50 by 0.003.
    model, flags = shared / "data/models/yolov8n.onnx", ("--device", "cpu", "--precision", "bf16", "--threads", 2)
    found = evaluate(foveal, shared, shared / "data/coco64", *flags)
    report(f"mAP50-95 {found['map50_95']:.4f}, mAP50 {found['map50']:.4f}")
    assert {key: found[key] for key in ULTRALYTICS} == pytest.approx(ULTRALYTICS, abs=0.005)
    steps = json.loads(foveal("explain", model, "--json", *flags, "--keep-fp32", "/model.22/*").stdout)["steps"]
    reduced = [step["nodes"][0] for step in steps if step["precision"] == "bf16"]
    assert len(reduced) > 10 and not any(name.startswith("/model.22/") for name in reduced)


def as_coco(folder):
    """With ids that are in no order, areas smaller than the boxes, and every ninth object made a crowd."""
    names = (folder / "coco.names").read_text().splitlines()
    images, annotations = [], []
    for number, path in enumerate(sorted((folder / "images").iterdir())):
        height, width = cv2.imread(str(path)).shape[:2]
        images.append({"id": number * 37 % 101, "file_name": path.name, "width": width, "height": height})
        labels = folder / "labels" / f"{path.stem}.txt"
        for line in labels.read_text().splitlines() if labels.exists() else []:
            kind, x, y, w, h = np.array(line.split(), float) * [1, width, height, width, height]
            annotation = {"id": len(annotations) + 1, "image_id": images[-1]["id"], "category_id": 3 * int(kind) + 2}
            shape = {"bbox": [x - w / 2, y - h / 2, w, h], "area": 0.6 * w * h}
            annotations.append(annotation | shape | {"iscrowd": int(len(annotations) % 9 == 0)})
    categories = [{"id": 3 * number + 2, "name": name} for number, name in enumerate(names)]
    return {"info": {}, "images": images, "annotations": annotations, "categories": categories[::-1]}


@pytest.fixture(scope="module")
def written(foveal, shared, tmp_path_factory):
    """The photos' labels as a COCO file, and the detections that `eval` scores as COCO's results."""
    folder, images = tmp_path_factory.mktemp("coco"), shared / "data/coco64/images"
    annotations, results = folder / "truth.json", folder / "found.json"
    annotations.write_text(json.dumps(as_coco(images.parent)))
    flags = "--conf", 0.001, "--multi-label", "--decode", "cpu", "--save-coco", results, "--coco-ids", annotations
    foveal("detect", shared / "data/models/yolov8n.onnx", images, *flags)
    return annotations, results


@pytest.mark.slow
def test_coco_scoring_is_that_of_pycocotools(foveal, shared, written, report):
    coco, cocoeval = pytest.importorskip("pycocotools.coco"), pytest.importorskip("pycocotools.cocoeval")
    ours = evaluate(foveal, shared, written[0], "--images", shared / "data/coco64/images")
    truth = coco.COCO(written[0])
    theirs = cocoeval.COCOeval(truth, truth.loadRes(str(written[1])), "bbox")
    theirs.evaluate()
    theirs.accumulate()
    theirs.summarize()
    figures = [ours[key] for key in ("map50_95", "map50", "map75", "map_small", "map_medium", "map_large")]
    report(f"{figures} differ by at most {np.abs(figures - theirs.stats[:6]).max():.1e}")
    np.testing.assert_allclose(figures, theirs.stats[:6], rtol=0, atol=1e-6)


def corners(entries):
    boxes = np.array([entry["bbox"] for entry in entries]).reshape(-1, 4)
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


@pytest.mark.slow
def test_ultralytics_scoring_is_that_of_its_validator(foveal, shared, written, tmp_path, monkeypatch):
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    torch, metrics = pytest.importorskip("torch"), pytest.importorskip("ultralytics.utils.metrics")
    validator = pytest.importorskip("ultralytics.models.yolo.detect").DetectionValidator(save_dir=tmp_path)
    truth, found = (json.loads(path.read_text()) for path in written)
    guessed, rights = [], []
    for image in truth["images"]:
        sides = [[one for one in side if one["image_id"] == image["id"]] for side in (truth["annotations"], found)]
        overlaps = metrics.box_iou(*(torch.tensor(corners(side)) for side in sides))
        true, given = (torch.tensor([one["category_id"] for one in side]) for side in sides)
        rights.append(validator.match_predictions(given, true, overlaps).numpy())
        guessed += [(one["score"], one["category_id"]) for one in sides[1]]
    objects = np.array([one["category_id"] for one in truth["annotations"]])
    theirs = metrics.ap_per_class(np.vstack(rights), *np.transpose(guessed), objects)[5]
    ours = evaluate(foveal, shared, shared / "data/coco64")["classes"]
    np.testing.assert_allclose([one["map50_95"] for one in ours], theirs.mean(axis=1), rtol=0, atol=1e-6)
