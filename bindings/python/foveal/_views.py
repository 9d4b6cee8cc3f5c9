"""Describes anyone's array without copying it, and orders work with the CUDA stream that it comes from."""

from __future__ import annotations

import ctypes as c
import sys
from typing import Any, Iterable, NamedTuple, Protocol, Sequence, Union

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from . import _dlpack as dlpack
from ._library import encode, lib
from .errors import UsageError

HOST, DEVICE = abi.MEMORIES.index("host"), abi.MEMORIES.index("device")
DTYPES = [np.dtype(name) for name in abi.DTYPES]
UINT8 = abi.DTYPES.index("uint8")
DEFAULT_STREAM = 0
LEGACY_STREAM = 1  # how DLPack and CUDA's array interface write the default stream


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


Tensor = Union["NDArray[Any]", SupportsDLPack]
Stream = Any
"""A cudaStream_t as an int, or a stream of PyTorch, CuPy or cuda.core."""


class View(NamedTuple):
    address: int
    dtype: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    memory: int
    owner: Any  # keeps the memory alive
    writable: bool = True
    stream: int | None = None  # where its producer's work is queued; None if there is none
    stream_ordered: bool = False  # whether its memory, once dropped, is used again only in order on that stream


class Region:
    """Gives NumPy an address, and becomes the base of the array."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.__array_interface__ = {
            "version": 3,
            "data": (view.address, not view.writable),
            "typestr": DTYPES[view.dtype].str,
            "shape": view.shape,
            "strides": view.strides,
        }


def array_of(view: View) -> NDArray[Any]:
    return np.asarray(Region(view))


def packed(view: View) -> View:
    """A dense copy of what is on the host."""
    return numpy_view(array_of(view).copy(), "a copy")


def dense_strides(shape: Sequence[int], dtype: int) -> tuple[int, ...]:
    strides = [DTYPES[dtype].itemsize]
    for extent in shape[::-1]:
        strides.append(strides[-1] * extent)
    return tuple(strides[-2::-1])


def is_dense(view: View) -> bool:
    dense = dense_strides(view.shape, view.dtype)
    return view.strides == dense or all(n == 1 or a == b for n, a, b in zip(view.shape, view.strides, dense))


_codes: dict[Any, int] = {}


def dtype_code(dtype: Any, what: str) -> int:
    """Takes a type of NumPy or PyTorch, or a name."""
    code = _codes.get(dtype)
    if code is None:
        name = str(dtype).rpartition(".")[2]
        if name not in abi.DTYPES:
            raise UsageError(f"{what} holds {name}, but foveal takes {', '.join(abi.DTYPES)}; convert it")
        code = _codes[dtype] = abi.DTYPES.index(name)
    return code


def address_of(array: NDArray[Any]) -> int:
    """`array.ctypes` is slower than the buffer protocol, which only dense and writable arrays can use."""
    buffer: Any = array  # NumPy declares that protocol only from Python 3.12
    try:
        return c.addressof(c.c_char.from_buffer(buffer))
    except (TypeError, ValueError):
        return array.ctypes.data


def numpy_view(array: NDArray[Any], what: str) -> View:
    """The library sees for itself where host memory is pinned."""
    dtype = dtype_code(array.dtype, what)
    return View(address_of(array), dtype, array.shape, array.strides, HOST, array, array.flags.writeable)


def torch_view(torch: Any, tensor: Any, what: str) -> View:
    """Its __dlpack__ takes longer than all the rest of a call, and cannot tell its stream."""
    if tensor.layout is not torch.strided or not (tensor.is_cuda or tensor.is_cpu):
        raise UsageError(f"{what} is {tensor.layout} on {tensor.device}; give a dense tensor on the CPU or a CUDA GPU")
    dtype, size = dtype_code(tensor.dtype, what), tensor.element_size()
    layout = tensor.data_ptr(), dtype, tuple(tensor.shape), tuple([step * size for step in tensor.stride()])
    if not tensor.is_cuda:
        return View(*layout, HOST, tensor)
    quickly = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    stream = quickly(tensor.get_device()) if quickly else torch.cuda.current_stream(tensor.device).cuda_stream
    return View(*layout, DEVICE, tensor, True, stream, True)


def cuda_interface_view(array: Any, interface: dict[str, Any], what: str) -> View:
    dtype, shape = dtype_code(np.dtype(interface["typestr"]), what), tuple(interface["shape"])
    address, read_only = interface["data"]
    strides = tuple(interface.get("strides") or dense_strides(shape, dtype))
    stream = stream_of(interface.get("stream", DEFAULT_STREAM))
    is_pooled = type(array).__module__.startswith("cupy")
    return View(address, dtype, shape, strides, DEVICE, array, not read_only, stream, is_pooled)


def dlpack_view(array: Any, what: str) -> View:
    """A producer on the GPU is asked to order its work before the default stream."""
    place = int(array.__dlpack_device__()[0])
    if place not in dlpack.ON_HOST + dlpack.ON_GPU:
        raise UsageError(f"{what} is on a device of DLPack's type {place}; move it to the host or a CUDA GPU")
    memory = HOST if place in dlpack.ON_HOST else DEVICE
    borrowed = dlpack.borrow(array, LEGACY_STREAM if memory == DEVICE else None)
    dtype = dtype_code(borrowed.dtype, what)
    strides = tuple(step * DTYPES[dtype].itemsize for step in borrowed.strides) or dense_strides(borrowed.shape, dtype)
    stream = DEFAULT_STREAM if memory == DEVICE else None
    return View(borrowed.address, dtype, borrowed.shape, strides, memory, borrowed.capsule, borrowed.writable, stream)


def view_of(array: Any, what: str) -> View:
    if isinstance(array, np.ndarray):
        return numpy_view(array, what)
    if hasattr(array, "_foveal_view"):
        own: View = array._foveal_view()
        return own
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        return torch_view(torch, array, what)
    # From its version 3 this tells the producer's stream, so that the call can run on it.
    interface = getattr(array, "__cuda_array_interface__", None)
    has_dlpack = hasattr(array, "__dlpack_device__")
    if interface is not None and ("stream" in interface or not has_dlpack):
        return cuda_interface_view(array, interface, what)
    if has_dlpack:
        return dlpack_view(array, what)
    if hasattr(array, "__array__") or hasattr(array, "__array_interface__"):
        return numpy_view(np.asarray(array), what)._replace(writable=False)  # it may be a copy
    raise UsageError(f"{what} is a {type(array).__name__}; give a NumPy array, or anything with DLPack")


def stream_of(stream: Stream) -> int | None:
    if stream is None or isinstance(stream, int):
        return DEFAULT_STREAM if stream == LEGACY_STREAM else stream
    for name in ("cuda_stream", "ptr"):
        if hasattr(stream, name):
            return stream_of(int(getattr(stream, name)))
    if hasattr(stream, "__cuda_stream__"):
        return stream_of(int(stream.__cuda_stream__()[1]))
    raise UsageError(f"the stream is a {type(stream).__name__}; give its handle, or a stream of PyTorch or CuPy")


def choose_stream(given: Stream, views: Iterable[View]) -> tuple[int | None, list[int]]:
    """The stream for a call, or None for the context's own, and the other streams that its tensors come from."""
    chosen, others = stream_of(given), []
    for view in views:
        if chosen is None:
            chosen = view.stream
        elif view.stream is not None and view.stream != chosen and view.stream not in others:
            others.append(view.stream)
    return chosen, others


def enqueue_on(device: str, stream: int, others: list[int], function: Any, *arguments: Any) -> None:
    """The call comes after what the other streams have so far, and before what they get later."""
    for other in others:
        lib.stream_follow(encode(device), stream, other)
    function(*arguments, stream)
    for other in others:
        lib.stream_follow(encode(device), other, stream)
