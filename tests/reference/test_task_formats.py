"""Masks, keypoints and angles in YOLO text, COCO JSON and CSV, against `foveal detect --json`."""

import csv
import json

import cv2
import numpy as np
import pytest
from task_results import decode_mask, detect
from toy_heads import Toy, write_pictures

SIZE = 211, 97


@pytest.fixture
def written(foveal, tmp_path):
    """For each detection: its JSON, the numbers of its line of text, its COCO entry and its row."""

    def run(task):
        (tmp_path / "images").mkdir()
        model = Toy(task=task).yolov8().save(tmp_path / "toy.onnx", described=True)
        files = "--save-txt", tmp_path / "labels", "--save-coco", tmp_path / "coco", "--save-csv", tmp_path / "csv"
        (found,) = detect(
            foveal, model, write_pictures(tmp_path / "images", [SIZE]), *files, "--device", "cpu", "--multi-label"
        )
        lines = [np.array(line.split()[1:], float) for line in (tmp_path / "labels/0.txt").read_text().splitlines()]
        rows = csv.DictReader((tmp_path / "csv").read_text().splitlines())
        assert len(found) > 5
        return zip(found, lines, json.loads((tmp_path / "coco").read_text()), rows, strict=True)

    return run


def scored(foveal, folder, status=0):
    return foveal("eval", folder / "toy.onnx", folder, "--device", "cpu", "--json", status=status)


def filled_pieces(mask):
    """Each piece with its holes."""
    outlines = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    return [cv2.drawContours(np.zeros(mask.shape, np.uint8), [outline], 0, 1, -1) > 0 for outline in outlines]


def test_masks(foveal, tmp_path, written):
    for found, line, entry, row in written("segment"):
        np.testing.assert_array_equal(decode_mask(entry["segmentation"]), found["mask"])
        assert row["mask"] == entry["segmentation"]["counts"]
        if not found["mask"].any():
            continue
        # At twice the size, the odd positions are the pixels' centres.
        corners = np.rint(line.reshape(-1, 2) * SIZE).astype(np.int32)
        inside = cv2.fillPoly(np.zeros((2 * SIZE[1], 2 * SIZE[0]), np.uint8), [2 * corners], 1)[1::2, 1::2] > 0
        pieces = filled_pieces(found["mask"])
        assert inside.sum() == max(piece.sum() for piece in pieces)
        assert any((piece == inside).all() for piece in pieces)
    assert json.loads(scored(foveal, tmp_path).stdout)["objects"] > 5


def test_keypoints(foveal, tmp_path, written):
    for found, line, entry, row in written("pose"):
        np.testing.assert_allclose(line[4:].reshape(-1, 3) * (*SIZE, 1), found["keypoints"], rtol=1e-5)
        assert entry["keypoints"] == [float(word) for word in row["keypoints"].split()]
        assert entry["keypoints"] == list(np.ravel(found["keypoints"]))
    assert "kpt_shape" in scored(foveal, tmp_path, status=1).stderr
    (tmp_path / "data.yaml").write_text("val: images\nkpt_shape: [4, 3]")
    assert json.loads(scored(foveal, tmp_path).stdout)["map50_95"] == 0.995


def test_rotated_boxes(foveal, tmp_path, written):
    for found, line, entry, row in written("obb"):
        np.testing.assert_allclose(line.reshape(4, 2) * SIZE, found["corners"], rtol=1e-5)
        columns = "centre_x", "centre_y", "box_width", "box_height", "angle"
        assert entry["rbox"] == [float(row[name]) for name in columns]
        assert entry["rbox"] == [*found["centre"], *found["size"], found["angle"]]
    (tmp_path / "labels/0.txt").write_text("0 0.1 0.1 0.5 0.1 0.5 0.5 0.1 0.5")
    assert "rotated boxes" in scored(foveal, tmp_path, status=1).stderr
