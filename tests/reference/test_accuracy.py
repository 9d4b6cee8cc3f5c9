"""`foveal eval` on COCO's photos, against Ultralytics' figure and pycocotools."""

import json

import cv2
import numpy as np
import pytest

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


@pytest.mark.slow
def test_coco_scoring_is_that_of_pycocotools(foveal, shared, tmp_path, report):
    coco, cocoeval = pytest.importorskip("pycocotools.coco"), pytest.importorskip("pycocotools.cocoeval")
    annotations, results, images = tmp_path / "truth.json", tmp_path / "found.json", shared / "data/coco64/images"
    annotations.write_text(json.dumps(as_coco(images.parent)))
    ours = evaluate(foveal, shared, annotations, "--images", images)
    flags = "--conf", 0.001, "--multi-label", "--decode", "cpu", "--save-coco", results, "--coco-ids", annotations
    foveal("detect", shared / "data/models/yolov8n.onnx", images, *flags)

    truth = coco.COCO(annotations)
    theirs = cocoeval.COCOeval(truth, truth.loadRes(str(results)), "bbox")
    theirs.evaluate()
    theirs.accumulate()
    theirs.summarize()
    figures = [ours[key] for key in ("map50_95", "map50", "map75", "map_small", "map_medium", "map_large")]
    report(f"{figures} differ by at most {np.abs(figures - theirs.stats[:6]).max():.1e}")
    np.testing.assert_allclose(figures, theirs.stats[:6], rtol=0, atol=1e-6)
