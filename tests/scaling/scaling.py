"""Runs `foveal-ray` and its clusters, and the single process to compare with."""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import library
import numpy as np
from cameras import wait_until

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 240  # Ray starts many processes, and the machine may be busy
ONE_CORE_EACH = "--device", "cpu", "--workers", "2", "--threads", "1"


def environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    path = os.pathsep.join(filter(None, [str(ROOT / "bindings" / "python"), os.environ.get("PYTHONPATH")]))
    own = {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"}
    # The scripts install packages without bytecode, and each of Ray's processes would compile for seconds.
    bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(library.PATH.resolve().with_name("pycache"))}
    return inherited | own | bytecode | variables


def single_process(*arguments, device="cpu"):
    """The text that `foveal ARGUMENTS --json` prints."""
    command = [library.PATH.with_name("foveal"), *arguments, "--json", "--device", device, "--threads", "1"]
    return subprocess.run(command, capture_output=True).stdout.decode()


def parsed(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]


def without_workers(rows):
    assert all(row["worker"] for row in rows)
    return [{name: value for name, value in row.items() if name != "worker"} for row in rows]


def pid_of(row):
    return int(row["worker"].rpartition("/")[2])


def raylet_of(row):
    return int(Path(f"/proc/{pid_of(row)}/stat").read_text().rpartition(")")[2].split()[1])


class Cluster:
    """Two nodes of one core. Their working folder is not the command's."""

    def __init__(self):
        self.folder = tempfile.TemporaryDirectory(prefix="ray-")  # pytest's paths are too long for Ray's sockets
        self.variables = {"RAY_TMPDIR": self.folder.name, "RAY_AUTH_MODE": "token"}
        self.variables["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        self.process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("ray_nodes.py")],
            cwd=self.folder.name,
            env=environment(**self.variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = self.ask()["address"]
        self.second = self.add_node()

    def ask(self, **request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def add_node(self, **settings):
        """Gives its raylet's process."""
        return self.ask(**settings)["raylet"]

    def remove_node(self, raylet, gently=False):
        self.ask(remove=raylet, gently=gently)

    def logs(self):
        return b"".join(path.read_bytes() for path in Path(self.folder.name).glob("ray/*/logs/**/*") if path.is_file())

    def close(self):
        self.process.communicate(timeout=PATIENCE)
        self.folder.cleanup()


class Running:
    """`foveal-ray` in the background, in a process group of its own. What it prints gathers in `lines`."""

    def __init__(self, *arguments, before=(), **variables):
        self.lines, self.said = [], []
        command = [*before, sys.executable, "-m", "foveal.ray", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        self.process = subprocess.Popen(command, env=environment(**variables), start_new_session=True, **pipes)
        streams = (self.lines, self.process.stdout), (self.said, self.process.stderr)
        self.readers = [threading.Thread(target=kept.extend, args=[stream]) for kept, stream in streams]
        for reader in self.readers:
            reader.start()

    @property
    def results(self):
        return parsed("".join(self.lines))

    @property
    def stderr(self):
        return "".join(self.said)

    def until(self, condition, what):
        def holds():
            assert self.process.poll() is None, f"it ended before {what}:\n{self.stderr}"
            return condition()

        return wait_until(holds, what, PATIENCE)

    def finish(self, status=0):
        ended = self.process.wait(PATIENCE)
        for reader in self.readers:
            reader.join()
        assert ended == status, self.stderr
        assert "Traceback" not in self.stderr and "Warning" not in self.stderr, self.stderr
        return self

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def end(self):
        self.process.terminate()
        try:
            self.process.wait(30)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)


def without_nulls(table):
    return [{name: value for name, value in row.items() if value is not None} for row in table.to_pylist()]


def as_stored(value):
    """With each real as the 32-bit float that its digits stand for."""
    if isinstance(value, dict):
        return {name: as_stored(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(as_stored, value))
    return float(np.float32(value)) if isinstance(value, float) else value
