"""Makes the zoo's models, each with an input and ONNX Runtime's outputs, and says where their weights are from."""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from zoo import catalogue, oracle, store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("models", nargs="*", help="names or shell patterns; all by default")
    parser.add_argument("--folder", type=Path, default=store.FOLDER, help="where they are kept")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="how many to make at a time")
    options = parser.parse_args()

    def make(entry: catalogue.Entry) -> store.Model:
        model = (store.make if options.jobs == 1 else store.make_apart)(entry, options.folder)
        oracle.prepare(model)
        return model

    with ThreadPoolExecutor(options.jobs) as pool:
        for model in pool.map(make, catalogue.select(options.models)):
            print(f"{model.path}: {model.note.read_text()}", flush=True)


if __name__ == "__main__":
    main()
