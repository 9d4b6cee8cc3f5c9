"""Times the zoo's models in a peer. That has a process of its own, which a failure or a hang costs no more than."""

import multiprocessing
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import measure
import onnx

from zoo.graphs import frozen
from zoo.store import Model


def pytorch(model: Model) -> measure.Report:
    from zoo import torch_peer

    return torch_peer.graph16(model)


def onnxruntime(model: Model, seconds: float, threads: int) -> measure.Report:
    content = frozen(onnx.load(model.path), model.entry.shape).SerializeToString()
    return measure.onnxruntime_times(content, seconds, threads)


def _serve(pipe: Connection) -> None:
    while True:
        call, arguments = pipe.recv()
        try:
            pipe.send(call(*arguments))
        except Exception:
            pipe.send(traceback.format_exc())


class Peer:
    """The process lasts from model to model, since PyTorch takes seconds to start."""

    def __init__(self) -> None:
        self._process: BaseProcess | None = None

    def time(self, call: Callable[..., measure.Report], *arguments: Any, timeout: float) -> measure.Report:
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, far_end = context.Pipe()
            self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
            self._process.start()
            far_end.close()
        self._pipe.send((call, arguments))
        try:
            answer = self._pipe.recv() if self._pipe.poll(timeout) else f"the peer took over {timeout:g} s"
        except EOFError:
            answer = "the peer's process ended"
        if isinstance(answer, dict):
            return answer
        self.close()  # a failed capture spoils its CUDA context
        raise measure.Failure(answer)

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._process = None
