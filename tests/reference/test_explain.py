import json

import onnx


def test_every_node_is_accounted_for(foveal, shared, target):
    device, precision = target
    path = shared / "data" / "models" / "mnist.onnx"
    flags = [f"--device={device}", f"--precision={precision}", "--tune=off"]
    report = json.loads(foveal("explain", path, "--json", *flags).stdout)
    in_steps = {name for step in report["steps"] for name in step["nodes"]}
    assert in_steps | set(report["folded"]) == {node.name for node in onnx.load(path).graph.node}
    assert {"Convolution28", "Times212"} <= in_steps and not in_steps & set(report["folded"])
    assert {step["device"] for step in report["steps"]} == {"cuda:0" if device == "cuda" else "cpu"}
    assert report["steps"][0]["precision"] == precision and report["notes"] == []
    moved = [report["transfers"][way] for way in ("uploaded_bytes", "downloaded_bytes")]
    assert moved == ([28 * 28 * 4, 10 * 4] if device == "cuda" else [0, 0])
    assert "Conv 'Convolution28'" in foveal("explain", path, "--steps", *flags).stdout


def test_quantised_work_is_said_to_be_in_floating_point(foveal, shared):
    text = foveal("explain", shared / "data" / "models" / "yolov8n_int8.onnx", "--device=cpu").stdout
    assert "nodes on cpu" in text and "quantised, in floating point" in text
