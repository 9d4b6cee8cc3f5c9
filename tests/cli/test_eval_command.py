"""`foveal eval` on detections that are known, so that each figure can be worked out by hand."""

import json
from pathlib import Path

import pytest

# The best guess is wrong, the next two are right, and a fourth red object is not found. Blue is perfect.
CELLS = {
    "a": [(0, 0, (255, 0, 0)), (2, 2, (200, 0, 0)), (5, 5, (0, 0, 255))],
    "b": [(4, 1, (100, 0, 0))],
    "empty": [],
}
OBJECTS = {"a": [(0, 2, 2), (2, 5, 5)], "b": [(0, 4, 1), (0, 7, 7)]}
# Precision 2/3 up to a recall of 2/3. Ultralytics then draws a line to (1, 0), and starts from 2/3 at 0.
ULTRALYTICS_RED = (66.5 * 2 / 3 + sum(2 * (1 - step / 100) for step in range(67, 100))) / 100
COCO_RED = 67 * (2 / 3) / 101


def box_line(kind, column, row):
    return f"{kind} {column / 8 + 1 / 16} {row / 8 + 1 / 16} 0.125 0.125"


def polygon_line(kind, column, row):
    x, y = column / 8, row / 8
    return f"{kind} {x} {y} {x + 0.125} {y + 0.1} {x + 0.05} {y + 0.125}"


@pytest.fixture
def dataset(picture):
    def write(images="data/images", labels="data/labels", line=box_line, spell=str.encode):
        Path(labels).mkdir(parents=True, exist_ok=True)
        for name, cells in CELLS.items():
            picture(f"{images}/{name}.png", *cells)
        for name, objects in OBJECTS.items():
            Path(labels, f"{name}.txt").write_bytes(spell("".join(line(*each) + "\n" for each in objects)))

    return write


def scores(foveal, *arguments, status=0):
    (report,) = foveal.json("eval", "colours.onnx", *arguments, status=status)
    return {each["label"]: each["map50_95"] for each in report["classes"]} | {"all": report["map50_95"]}


def expected(red, blue):
    return pytest.approx({"red": red, "blue": blue, "all": (red + blue) / 2}, abs=1e-6)


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"line": polygon_line},
        {"line": lambda *each: box_line(*each) + " 0.5 0.5 2"},
        {"spell": lambda text: ("\n" + text + text).replace("\n", " \r\n\r\n").replace(" ", " \t").encode("utf-8-sig")},
        {"spell": lambda text: text.replace("\n", "\r\n").encode("utf-16")},
        {"images": "data/images/val", "labels": "data/labels/val"},
        {"images": "data/val/images", "labels": "data/val/labels"},
        {"images": "data", "labels": "data"},
    ],
)
def test_yolo_data_in_any_form_scores_the_same(foveal, dataset, form):
    dataset(**form)
    assert scores(foveal, "data") == expected(ULTRALYTICS_RED, 0.995)


def test_the_rules_can_be_chosen_and_people_get_a_table(foveal, dataset):
    dataset()
    assert scores(foveal, "data", "--scoring", "coco") == expected(COCO_RED, 1)
    done = foveal("eval", "colours.onnx", "data", "--device", "cpu")
    assert "blue         1     0.995     0.995     0.995\n" in done.stdout
    assert "3 images, 4 objects, ultralytics scoring" in done.stdout
    assert "1 of 3 images have no label file" in done.stderr

    # Labels that never reach the model's last class may be numbered otherwise.
    assert "by their order" not in done.stderr
    Path("data/labels/a.txt").unlink()
    assert "'0' is the model's 'red'" in foveal("eval", "colours.onnx", "data").stderr


def test_only_the_chosen_classes_are_scored(foveal, dataset):
    dataset(images="data/val2017")
    (report,) = foveal.json("eval", "colours.onnx", coco_file(), "--classes", "blue")
    assert [each["label"] for each in report["classes"]] == ["blue"]
    assert (report["objects"], report["map50_95"], report["map_small"]) == (1, 1, 1)
    assert "a class to score" in foveal("eval", "colours.onnx", coco_file(), "--classes", "green", status=1).stderr


@pytest.mark.parametrize(
    "text",
    [
        "path: data\nval: images\nnames: {0: blue, 1: green, 2: red}\ndownload: touch ran",
        "val: [../data/images]\nnc: 3\nnames: [Blue, unused, Red]",
        "val: [&same data\\images, *same]\nnames:\n  '2': red\n\n  0: blue\n  1: green",
        "path: elsewhere\nval: list.txt\nnames: [blue, green, red]",
    ],
)
def test_a_yaml_file_names_the_images_and_the_classes(foveal, dataset, text):
    dataset(line=lambda kind, *place: box_line(2 - kind, *place))
    Path("list.txt").write_text("./data/images/a.png\n\ndata\\images\\b.png\n", "utf-8-sig", newline="\r\n")
    Path("set.yaml").write_text(text, "utf-16", newline="\r\n")
    assert scores(foveal, "set.yaml") == expected(ULTRALYTICS_RED, 0.995)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\n0 64 64 16 16", "a.txt, line 2: 64 is not from 0 to 1"),
        (b"0 0,5 0,5 0,1 0,1", "'0,5' is not a number"),
        (b"0 0.5 0.5 nan 0.1", "'nan' is not a number"),
        (b"0 0.5 0.5 0.1", "3 values"),
        (b"0 0.5 0.5 0.1 0.1 0.9", "no scores"),
        (b"-1 0.5 0.5 0.1 0.1", "the class is -1"),
        ("0 0.5 0.5 0.1 0.1".encode("utf-16-le"), "a.txt: line 1 is not UTF-8"),
    ],
)
def test_a_bad_label_is_named(foveal, dataset, content, words):
    dataset()
    Path("data/labels/a.txt").write_bytes(content)
    assert words in foveal("eval", "colours.onnx", "data", status=1).stderr


def test_data_that_cannot_be_scored_is_refused(foveal, dataset):
    def stderr(path, text, status=1):
        Path(path).write_text(text)
        return foveal("eval", "colours.onnx", path if "/" not in path else "data", status=status).stderr

    dataset()
    assert "set.yaml, line 2" in stderr("set.yaml", "val: data\nnames: a: b")
    assert "no 'val' entry" in stderr("set.yaml", "train: data")
    assert "line 2: not a dataset's YAML: nc must be" in stderr("set.yaml", "val: data\nnc: three")
    assert "class 0 has two names" in stderr("set.yaml", "val: data\nnames: {0: a, 0: b}")
    assert "names must be a list" in stderr("set.yaml", "val: data\nnames: coco.names")
    assert "from 0 to 1" in stderr("set.yaml", "val: data/images\nnames: [a, b]")
    assert "3 classes and the dataset 4" in stderr("set.yaml", "val: data/images\nnames: [a, b, c, d]", status=2)
    assert "no list of categories" in stderr("results.json", "[]")
    assert "a.JPG: a picture or a video has no labels to score against; give a YOLO" in stderr("a.JPG", "")
    assert "a.mp4: a picture or a video" in stderr("a.mp4", "")
    assert "3 classes and the dataset 8" in stderr("data/labels/a.txt", box_line(7, 0, 0), status=2)
    Path("data/labels").rename("data/annotations")
    assert "labels/a.txt" in foveal("eval", "colours.onnx", "data", status=1).stderr


def coco_file(*more):
    ids = {"a": 7, "b": 3, "empty": 5}
    annotations = [
        {"image_id": ids[name], "category_id": 10 + 5 * kind, "bbox": [16 * column, 16 * row, 16, 16]}
        for name, objects in OBJECTS.items()
        for kind, column, row in objects
    ]
    document = {
        "images": [{"id": id, "file_name": f"{name}.png", "width": 128, "height": 128} for name, id in ids.items()],
        "categories": [{"id": 20, "name": "blue"}, {"id": 10, "name": "red"}, {"id": 0, "name": "colours"}],
        "annotations": annotations + list(more),
    }
    Path("data/annotations").mkdir(exist_ok=True)
    Path("data/annotations/instances_val2017.json").write_text(json.dumps(document))
    return "data/annotations/instances_val2017.json"


def test_coco_json_has_its_own_ids_and_crowds(foveal, dataset, picture):
    dataset(images="data/val2017")
    assert scores(foveal, coco_file()) == expected(COCO_RED, 1)
    crowd = {"image_id": 7, "category_id": 10, "bbox": [0, 0, 100, 100], "iscrowd": 1}
    assert scores(foveal, coco_file(crowd)) == expected(67 / 101, 1)

    stray = foveal("eval", "colours.onnx", coco_file(crowd | {"image_id": 8}), status=1).stderr
    assert "annotations[4]: its image_id, 8, is not listed" in stray
    Path("data/val2017").rename("photos")
    assert "--images" in foveal("eval", "colours.onnx", coco_file(), status=1).stderr
    Path("photos/empty.png").write_text("damaged")
    assert scores(foveal, coco_file(), "--images", "photos", status=1) == expected(COCO_RED, 1)


def test_coco_json_from_any_converter_scores_the_same(foveal, dataset):
    dataset(images="data/val2017")
    path = Path(coco_file())
    document = json.loads(path.read_text())
    for entry in document["annotations"]:
        entry |= {"area": None, "iscrowd": False, "segmentation": {"size": [1, 2], "bbox": [9]}}
    plain = json.dumps({"info": {"images": [1]}} | document, sort_keys=True, indent=2)
    for number in int, float, str:
        path.write_text(json.dumps(json.loads(plain, parse_int=number), indent=2), "utf-16", newline="\r\n")
        assert scores(foveal, path) == expected(COCO_RED, 1)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"image_id": "a"}, "its image_id is not a whole number"),
        ({"image_id": 1e300}, "its image_id is not a whole number"),
        ({"category_id": None}, "it has no category_id"),
        ({"bbox": [1, 2, [3], 4]}, "its bbox is not"),
        ({"bbox": [1, 2, 3, 4, 5]}, "its bbox is not"),
        ({"area": []}, "its area is not a number"),
    ],
)
def test_a_bad_annotation_is_named(foveal, dataset, fields, words):
    dataset(images="data/val2017")
    path = coco_file({"image_id": 7, "category_id": 10, "bbox": [0, 0, 1, 1]} | fields)
    assert f"{path}: annotations[4]: {words}" in foveal("eval", "colours.onnx", path, status=1).stderr
