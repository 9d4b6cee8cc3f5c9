"""Makes the zoo's models in a folder, once each."""

import fcntl
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import measure
import numpy as np
import onnx

from zoo import inputs, light
from zoo.catalogue import Entry
from zoo.graphs import image_port

FOLDER = Path(os.environ.get("FOVEAL_ZOO") or measure.ROOT / "build" / "zoo")


@dataclass(frozen=True)
class Model:
    entry: Entry
    folder: Path

    def file(self, ending: str) -> Path:
        return self.folder / f"{self.entry.name}.{ending}"

    @property
    def path(self) -> Path:
        return self.file("onnx")

    @property
    def input(self) -> Path:
        return self.file("input.npy")

    @property
    def note(self) -> Path:
        """Says where the weights are from. It is written last, so it also says that the model is whole."""
        return self.file("weights.txt")

    @property
    def port(self) -> str:
        return self.file("port.txt").read_text()


def _export(model: Model) -> tuple[inputs.Floats, str]:
    import torch

    from zoo import hub, modules, seeding

    entry = model.entry
    module = modules.build(entry.network)
    if hub.load(entry.network, module.network):
        data, weights = inputs.normalised_photos(entry.shape), hub.REPOSITORIES[entry.network]
    else:
        data, weights = inputs.noise(entry.shape, seed=1), "seeded"
        seeding.seed(module, torch.from_numpy(inputs.noise(entry.shape, seed=0)))
    modules.export(entry, module, torch.from_numpy(data), model.path)
    return data, weights


def _write(model: Model) -> tuple[inputs.Floats, str]:
    """Writes the ONNX file, and returns an input and the origin of the weights."""
    entry = model.entry
    if entry.from_pytorch:
        return _export(model)
    if entry.source == "shared":
        name = entry.name.removeprefix("trained_")
        shutil.copyfile(measure.SHARED / "data" / "models" / f"{name}.onnx", model.path)
        return inputs.photos(entry.shape) * np.float32(entry.white), "trained"
    if entry.source == "light":
        onnx.save(light.inflated(entry.network, inputs.noise(entry.shape, seed=0)), model.path)
    else:
        measure.network_file(entry.name, model.folder)
    return inputs.noise(entry.shape, seed=1), "seeded"


def complete(model: Model, data: inputs.Floats, weights: str) -> None:
    """Gives a model whose ONNX file is in place its input and its note."""
    port = image_port(onnx.load(model.path, load_external_data=False))
    np.save(model.input, data.astype(onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)))
    model.file("port.txt").write_text(port.name)
    model.note.write_text(weights)


def make(entry: Entry, folder: Path = FOLDER) -> Model:
    """Several processes may ask for one model at a time."""
    folder.mkdir(parents=True, exist_ok=True)
    model = Model(entry, folder)
    with model.file("lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not model.note.exists():
            complete(model, *_write(model))
    return model


def make_apart(entry: Entry, folder: Path = FOLDER, timeout: float = 600) -> Model:
    """In a process of its own with one thread, so that many can be made side by side."""
    model = Model(entry, folder)
    if not model.note.exists():
        command = [sys.executable, "-m", "zoo", entry.name, "--folder", folder.resolve(), "--jobs", 1]
        measure.output_of("nice", *command, timeout=timeout, OMP_NUM_THREADS=1, PYTHONPATH=Path(__file__).parents[1])
    return model
