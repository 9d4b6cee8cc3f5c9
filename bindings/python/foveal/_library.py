"""Calls into libfoveal, and the lifetime of what it gives. ctypes releases the GIL for each call."""

from __future__ import annotations

import ctypes as c
import os
import threading
import weakref
from typing import Any, Callable, NoReturn, Sequence, TypeVar, Union

import foveal_native

from . import _abi as abi
from .errors import InternalError, UsageError

Path = Union[str, "os.PathLike[str]"]
Bytes = Union[bytes, bytearray, memoryview]
BYTES = (bytes, bytearray, memoryview)
T = TypeVar("T")
Self = TypeVar("Self", bound="Resource")


class Library:
    """Has each function of the C API as an attribute. One that returns a status raises its error."""

    def __init__(self) -> None:
        path = foveal_native.prepare() / foveal_native.LIBRARY
        try:
            self._file = c.CDLL(str(path))
        except OSError as error:
            remedy = "Install foveal with pip, or run scripts/build in its checkout"
            raise ImportError(f"foveal's library cannot be loaded ({error}). {remedy}") from None

    def __getattr__(self, name: str) -> Any:
        if name not in abi.FUNCTIONS:
            raise AttributeError(name)
        signature = abi.FUNCTIONS[name]
        function = self.unchecked(name)
        function.restype, *function.argtypes = (abi.TYPES[letter] for letter in signature)
        if signature[0] == "!":
            function.errcheck = self.check
        setattr(self, name, function)
        return function

    def unchecked(self, name: str) -> Any:
        """A quicker one, which converts no argument and returns its status."""
        return self._file[f"foveal_{name}"]

    def check(self, status: Any, *_call: Any) -> Any:
        if status:
            raise (abi.ERRORS[status - 1] if status <= len(abi.ERRORS) else InternalError)(decode(self.last_error()))


lib = Library()


class Handle(c.c_void_p):
    """Destroyed with its last reference. A call holds one, so no thread can take a handle from under another's call."""

    keep: Any = None  # what the library may use until then
    inherited = False  # by a forked child, which has neither the parent's threads nor its GPU

    def __init__(self, destroy: Callable[[Handle], None], survives_fork: bool = False) -> None:
        self._destroy = destroy
        if not survives_fork:
            bound_to_process[id(self)] = self

    def __del__(self) -> None:
        if self.value and not self.inherited:
            self._destroy(self)


def disown() -> None:
    for handle in bound_to_process.values():
        handle.inherited = True


bound_to_process: weakref.WeakValueDictionary[int, Handle] = weakref.WeakValueDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=disown)


class Resource:
    """Released by `close`, by the end of a `with` block, or when nothing refers to it."""

    _owned: Handle | None = None

    def _require_usable(self) -> Handle:
        handle = self._owned
        if handle is None:
            raise UsageError(f"this {type(self).__name__} is closed")
        if handle.inherited:
            raise UsageError(
                f"this {type(self).__name__} was made before the process forked. Make it in the worker, "
                "or start workers with multiprocessing's 'spawn'"
            )
        return handle

    _handle = property(_require_usable)

    def close(self) -> None:
        self._owned = None

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a foveal.{type(self).__name__} cannot be copied or pickled; make one in each process")


def interruptibly(work: Callable[[], T]) -> T:
    """Runs a long call beside the main thread, which can then take Ctrl-C. The call itself goes on to its end."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    results: list[T] = []
    errors: list[BaseException] = []
    done = threading.Event()

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)
        done.set()

    thread = threading.Thread(target=run, name="foveal")
    try:
        thread.start()
    except RuntimeError:  # Python is exiting
        return work()
    done.wait()  # an interrupted join would let Python exit during the call
    thread.join()
    if errors:
        raise errors.pop()
    return results.pop()


def encode(text: Path) -> bytes:
    encoded = text.encode("utf-8", "surrogateescape") if isinstance(text, str) else os.fsencode(text)
    if b"\0" in encoded:
        raise UsageError("a name or a path contains a NUL character")
    return encoded


def decode(text: bytes) -> str:
    return text.decode("utf-8", "replace")


def c_array(kind: Any, items: Sequence[Any]) -> Any:
    return (kind * len(items))(*items)


def listed(kind: Any, function: Any, handle: Handle) -> list[Any]:
    """What a function gives as a pointer and a count."""
    count = c.c_size_t()
    first = function(handle, c.byref(count))
    return list((kind * count.value).from_address(first)) if count.value else []


def in_32_bits(value: int, what: str) -> int:
    """ctypes would drop the other bits in silence."""
    if not -(2**31) <= value < 2**31:
        raise UsageError(f"{what} cannot be {value}")
    return value


def choice(choices: Sequence[str], value: str, what: str) -> int:
    if value not in choices:
        raise UsageError(f"{what} is one of {', '.join(choices)}, not {value!r}")
    return choices.index(value)


def switch(value: object, what: str) -> bool:
    """Refuses "off", which Python takes for true."""
    if value not in (True, False):
        raise UsageError(f"{what} is True or False, not {value!r}")
    return bool(value)


def resolve_device(device: str = "auto") -> str:
    """Gives "cpu" or "cuda:N" for "auto", "cpu", "cuda" or "cuda:N", or fails as a load on that device would."""
    resolved = c.c_char_p()
    lib.device_resolve(encode(device), c.byref(resolved))
    return decode(resolved.value or b"")
