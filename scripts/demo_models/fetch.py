"""Downloads the demo's detector into FOLDER, and prints its arguments for `foveal detect`, one per line."""

import hashlib
import json
import sys
from pathlib import Path

import detr
import onnx
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

LABELS = Path(__file__).with_name("coco.txt")


class UnavailableError(Exception):
    """The hub did not give the file that was asked for."""


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr)


def is_intact(path: Path, sha256: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def download(folder: Path, repository: str, name: str, sha256: str) -> Path:
    path = folder / repository / name
    if is_intact(path, sha256):
        return path
    say(f"Downloading {name} from {repository} on Hugging Face")
    path.unlink(missing_ok=True)
    try:
        hf_hub_download(repository, name, local_dir=path.parent)
    except Exception as error:  # the client passes on the errors of several libraries
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise UnavailableError(f"cannot download {name} from {repository}: {reason}") from error
    if not is_intact(path, sha256):
        path.unlink()
        raise UnavailableError(f"{name} from {repository} does not have the checksum {sha256}")
    return path


def yolox_s(folder: Path) -> list[str]:
    model = download(
        folder,
        "opencv/object_detection_yolox",
        "object_detection_yolox_2022nov.onnx",
        "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063",
    )
    # Unlike YOLOX's own exports, this one is fed RGB by its publisher.
    return [str(model), "--channel-order", "rgb", "--labels", str(LABELS)]


def detr_resnet_50(folder: Path) -> list[str]:
    source = folder, "facebook/detr-resnet-50"
    config = download(*source, "config.json", "e7bcf3992363f27717a863f14b193140ad2e41d4338ee012730e58a92cae17e6")
    weights = download(*source, "model.safetensors", "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81")
    model = folder / "detr-resnet-50.onnx"
    if not model.is_file() or model.stat().st_mtime < Path(detr.__file__).stat().st_mtime:
        say(f"Building {model.name} from its weights")
        names = json.loads(config.read_text())["id2label"]
        labels = [names[str(number)] for number in range(len(names))]
        partial = model.with_suffix(".partial")
        onnx.save(detr.build(load_file(weights), labels), partial, format="protobuf")
        partial.replace(model)
    # DETR is sure of what it finds, and its weaker guesses are mostly wrong.
    return [str(model), "--conf", "0.7"]


def main() -> None:
    folder = Path(sys.argv[1])
    try:
        arguments = yolox_s(folder)
    except UnavailableError as error:
        say(f"YOLOX-s is not to be had ({error})")
        say("Going on with DETR-ResNet-50, which is larger and slower")
        try:
            arguments = detr_resnet_50(folder)
        except UnavailableError as second:
            sys.exit(f"error: {second}\nCheck the connection, or run build/foveal detect with a model of your own.")
    print(*arguments, sep="\n")


if __name__ == "__main__":
    main()
