import numpy as np
import pytest
from cuda.core import Device, LaunchConfig, PinnedMemoryResource, Program, ProgramOptions, launch
from cuda.core.utils import FileStreamProgramCache
from support import finds, related, text_at

SOURCE = """template <class T> __global__ void fill(T* out) {
  out[threadIdx.x] = 7;
}"""


@pytest.fixture
def stream():
    Device().set_current()
    return Device().create_stream()


def compiled():
    program = Program(SOURCE, "c++", ProgramOptions(arch=f"sm_{Device().arch}"))
    return program.compile("cubin", name_expressions=["fill<int>"]).get_kernel("fill<int>")


def test_overrun_by_one(stream):
    fill = compiled()
    out = Device().allocate(31 * 4, stream=stream)
    launch(stream, LaunchConfig(grid=1, block=31), fill, out)
    with finds("out-of-bounds") as found:
        launch(stream, LaunchConfig(grid=1, block=32), fill, out)
    finding = found.finding
    assert text_at(finding.stack) == "out[threadIdx.x] = 7;"
    assert text_at(related(finding, "allocated")) == "out = Device().allocate(31 * 4, stream=stream)"
    assert text_at(related(finding, "launched")) == "launch(stream, LaunchConfig(grid=1, block=32), fill, out)"


def test_pinned_memory_from_a_pool(stream):
    out = PinnedMemoryResource().allocate(32 * 4, stream=stream)
    launch(stream, LaunchConfig(grid=1, block=32), compiled(), out)
    stream.sync()
    assert (np.from_dlpack(out).view(np.int32) == 7).all()


def test_the_cache_is_private(stream, tmp_path):
    cache = FileStreamProgramCache(tmp_path)
    source = 'extern "C" __global__ void nothing() {}'
    Program(source, "c++", ProgramOptions(arch=f"sm_{Device().arch}")).compile("cubin", cache=cache)
    assert len(cache) == 1 and list(tmp_path.iterdir()) == []
