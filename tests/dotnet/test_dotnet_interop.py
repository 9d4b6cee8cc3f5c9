"""What the C# library believes of the C API, held against the headers by a C++ compiler."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).resolve().parents[2] / "include"
PREFIXES = {
    "Status": "ERROR_",
    "DataType": "",
    "MemoryKind": "MEMORY_",
    "Precision": "PRECISION_",
    "WaitMode": "WAIT_",
    "PixelFormat": "PIXEL_",
    "ColourMatrix": "MATRIX_",
    "ColourRange": "RANGE_",
    "ChannelOrder": "CHANNELS_",
    "Fit": "FIT_",
    "Filter": "FILTER_",
    "Decode": "DECODE_",
    "EventKind": "EVENT_",
    "SourceState": "SOURCE_",
}
PRELUDE = """
#include <type_traits>
#include <foveal/foveal.h>
template <class T> constexpr int size = sizeof(T);
template <> constexpr int size<void> = 0;
template <int...> struct Sizes;
template <class Result, class... Parameters> Sizes<size<Result>, size<Parameters>...>* sizes(Result (*)(Parameters...));
"""


def claims_of(interop):
    for name, layout in interop["structs"].items():
        yield f"sizeof({name}) == {layout['size']}"
        for field, it in layout["fields"].items():
            yield f"offsetof({name}, {field}) == {it['offset']} && sizeof({name}::{field}) == {it['size']}"
            yield f"std::is_floating_point_v<decltype({name}::{field})> == {int(it['real'])}"
    for name, values in interop["enums"].items():
        for member, value in values.items():
            constant = "OK" if member == "Ok" else PREFIXES[name] + re.sub(r"(?<=[a-z])(?=[A-Z])", "_", member).upper()
            yield f"FOVEAL_{constant} == {value}"
    for name, sizes in interop["functions"].items():
        yield f"std::is_same_v<decltype(sizes({name})), Sizes<{', '.join(map(str, sizes))}>*>"


def test_structs_constants_and_functions_match_the_headers(dotnet):
    if not shutil.which("c++"):
        pytest.skip("there is no C++ compiler")
    interop = json.loads(dotnet("Tests", "cpu", "interop").stdout)
    source = PRELUDE + "".join(f"static_assert({claim});\n" for claim in claims_of(interop))
    command = ["c++", "-std=c++17", "-fsyntax-only", "-I", INCLUDE, "-x", "c++", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    headers = "".join(path.read_text() for path in (INCLUDE / "foveal" / "c").glob("*.h"))
    assert set(interop["structs"]) == set(re.findall(r"typedef struct (\w+) \{", headers))
    unbound = set(re.findall(r"FOVEAL_API [^(]*\b(foveal_\w+)\(", headers)) - set(interop["functions"])
    stand_ins = {"foveal_result_json", "foveal_source_name", "foveal_labels_read", "foveal_model_files"}  # foveal-ray's
    given_by_others = {"foveal_buffer_size", "foveal_detector_begin", "foveal_detector_end", "foveal_image_draw"}
    assert unbound - stand_ins == given_by_others
