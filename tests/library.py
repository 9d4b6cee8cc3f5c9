"""Models through libfoveal's C API, in the test's own process."""

import contextlib
import ctypes as c
import functools
import os
from pathlib import Path

import numpy as np

PATH = Path(os.environ.get("FOVEAL_BIN") or Path(__file__).parents[1] / "build" / "foveal").with_name("libfoveal.so")
DTYPES = [np.dtype(name) for name in ("float32", "float16", "int64", "int32", "int8", "uint8", "bool")]
Extents = c.POINTER(c.c_int64)
Progress = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p, c.c_int32, c.c_int32)


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


Tensor = struct(size=c.c_size_t, data=c.c_void_p, dtype=c.c_int32, memory=c.c_int32, shape=Extents, rank=c.c_size_t)
TensorInfo = struct(name=c.c_char_p, dtype=c.c_int32, shape=Extents, rank=c.c_size_t)
InputShape = struct(name=c.c_char_p, shape=Extents, rank=c.c_size_t)
DataFile = struct(name=c.c_char_p, data=c.c_char_p, size=c.c_size_t)
LoadOptions = struct(
    size=c.c_size_t,
    device=c.c_char_p,
    precision=c.c_int32,
    batch=c.c_int32,
    shapes=c.POINTER(InputShape),
    shape_count=c.c_size_t,
    threads=c.c_int32,
    tune=c.c_int32,
    wait=c.c_int32,
    reserved=c.c_int32,
    cache_dir=c.c_char_p,
    progress=Progress,
    progress_user=c.c_void_p,
    data_files=c.POINTER(DataFile),
    data_file_count=c.c_size_t,
)


class Error(Exception):
    pass


@functools.cache
def library():
    loaded = c.CDLL(PATH.resolve())
    loaded.foveal_last_error.restype = c.c_char_p
    return loaded


def call(name, *arguments):
    if getattr(library(), f"foveal_{name}")(*arguments) != 0:
        raise Error(library().foveal_last_error().decode())


def array_of(kind, items):
    return (kind * len(items))(*items), c.c_size_t(len(items))


def input_shapes(shapes):
    return array_of(InputShape, [(name.encode(), *array_of(c.c_int64, shape)) for name, shape in shapes.items()])


class Model(contextlib.AbstractContextManager):
    """From a path or from bytes. `notices` and `reports` gather what it says while it loads, and for later shapes."""

    def __init__(self, source, device, precision="auto", *, batch=0, shapes=None, tune=False, data_files=None):
        self.notices, self.reports = notices, reports = [], []
        self.progress = Progress(lambda _, text, done, total: (reports if total else notices).append(text.decode()))
        options = LoadOptions(c.sizeof(LoadOptions), device.encode(), ["auto", "fp32", "fp16"].index(precision), batch)
        options.tune, options.progress = tune, self.progress
        options.shapes, options.shape_count = input_shapes(shapes or {})
        files = [(name.encode(), data, len(data)) for name, data in (data_files or {}).items()]
        options.data_files, options.data_file_count = array_of(DataFile, files)
        self.handle = c.c_void_p()
        if isinstance(source, bytes):
            call("model_load_bytes", source, c.c_size_t(len(source)), c.byref(options), c.byref(self.handle))
        else:
            call("model_load", bytes(source), c.byref(options), c.byref(self.handle))

    def __exit__(self, *error):
        library().foveal_model_destroy(self.handle)

    def prepare(self, **shapes):
        call("model_prepare", self.handle, *input_shapes(shapes))

    def __call__(self, **inputs):
        """All outputs, from a context of this call's own."""
        context, count = c.c_void_p(), c.c_size_t()
        library().foveal_model_outputs(self.handle, c.byref(count))
        call("context_create", self.handle, c.byref(context))
        try:
            for name, array in inputs.items():
                assert array.flags.c_contiguous
                kind, shape = DTYPES.index(array.dtype), array_of(c.c_int64, array.shape)
                tensor = Tensor(c.sizeof(Tensor), array.ctypes.data, kind, 0, *shape)
                call("context_bind", context, name.encode(), c.byref(tensor))
            call("context_enqueue", context)
            call("context_wait", context)
            return [output_of(context, index) for index in range(count.value)]
        finally:
            library().foveal_context_destroy(context)


def output_of(context, index):
    info, data = TensorInfo(), c.c_void_p()
    call("context_output", context, c.c_size_t(index), c.byref(info), c.byref(data))
    array = np.empty(info.shape[: info.rank], DTYPES[info.dtype])
    c.memmove(array.ctypes.data, data, array.nbytes)
    return array
