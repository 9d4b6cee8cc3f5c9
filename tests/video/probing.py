import contextlib
import json
import os
import subprocess
import threading
from pathlib import Path

import numpy as np

BUILD = Path(os.environ.get("FOVEAL_BIN") or Path(__file__).parents[2] / "build" / "foveal").resolve().parent


class Run:
    """A probe that is running or has ended, and what it has printed so far."""

    def __init__(self, command, environment, folder):
        self.lines = []
        self.dump = folder / "dump.rgb"
        self.errors = folder / "stderr.txt"
        with self.errors.open("w") as errors:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
            self.process = subprocess.Popen(command, env=environment, **pipes)
        self.listener = threading.Thread(target=self.listen)
        self.listener.start()

    def listen(self):
        for line in self.process.stdout:
            self.lines.append(json.loads(line))

    def finish(self):
        self.process.stdin.close()
        assert self.process.wait(120) == 0, self.errors.read_text()
        self.listener.join()
        return self

    def having(self, key, source=0):
        return [line for line in list(self.lines) if key in line and line["source"] == source]

    def frames(self, source=0):
        return self.having("frame", source)

    def notices(self, source=0):
        return [line["notice"] for line in self.having("notice", source)]

    def error(self, source=0):
        return next((line["error"] for line in self.having("error", source)), None)

    def status(self, source=0):
        return self.having("state", source)[-1]

    def pictures(self):
        data = np.fromfile(self.dump, np.uint8).astype(int)
        shapes = [(frame["height"], frame["width"], 3) for frame in self.frames()]
        parts = np.split(data, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


class Probe(contextlib.AbstractContextManager):
    def __init__(self, folder):
        self.folder = folder
        self.program = BUILD / "video_probe"
        self.runs = []

    def __exit__(self, *error):
        for run in self.runs:
            run.process.kill()
            run.process.wait()

    def start(self, *sources, environment=None, pixels=False, **options):
        folder = self.folder / f"run{len(self.runs)}"
        folder.mkdir()
        options |= {"dump": folder / "dump.rgb"} if pixels else {}
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        # The test servers are on loopback, and no proxy may come between.
        variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        variables |= {name: str(value) for name, value in (environment or {}).items()}
        self.runs.append(Run([self.program, *flags, *sources], variables, folder))
        return self.runs[-1]

    def __call__(self, *sources, **options):
        return self.start(*sources, **options).finish()
