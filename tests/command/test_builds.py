"""Programs as nvcc builds them, and those that cannot be checked."""
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import HERE, NVCC, OPTIMISED, ROOT, build, check

EXAMPLE = ROOT / "examples/command/dequantize.cu"
CUDA_12 = ROOT / ".toolchain/cuda-12/bin/nvcc"
PART = HERE / "programs/part.cu"


def runtime_of(nvcc):
    toolkit = Path(shutil.which(nvcc)).resolve().parents[1]
    return ("-cudart", "shared", "-Xlinker", f"-rpath,{toolkit}/lib64:{toolkit}/lib")


def assert_finds_the_example(run):
    assert (run.status, run.kinds) == (1, ["out-of-bounds"]), run.stderr
    error = run.errors[0]
    assert (error["kernel"], error["count"], error["argument"], error["index"]) == ("dequantize", 15, 2, 1009)
    assert (error["block"], error["thread"], error["stack"][0]["line"]) == ([7, 0, 0], [113, 0, 0], 8)
    assert {other["role"]: other["stack"][0]["line"] for other in error["related"]} == {"allocated": 19, "launched": 23}


@pytest.mark.parametrize("flags", [("-O3",), ("-rdc=true",), ("--default-stream", "per-thread", "-Xcompiler", "-no-pie"),
                                   ("-Xfatbin", "-compress=false"), ("-pg",), runtime_of(NVCC)], ids=" ".join)
def test_ways_of_building(flags, tmp_path):
    assert_finds_the_example(check(build(EXAMPLE, "-arch=sm_80", "-g", "-lineinfo", *flags), cwd=tmp_path))


@pytest.mark.skipif(not CUDA_12.exists(), reason="run `scripts/setup compatibility` to install CUDA 12.9")
@pytest.mark.parametrize("is_shared", [False, True])
def test_cuda_12(is_shared):
    flags = runtime_of(CUDA_12) if is_shared else ()
    assert_finds_the_example(check(build(EXAMPLE, "-g", "-lineinfo", "-Wno-deprecated-gpu-targets", *flags, nvcc=CUDA_12)))


@pytest.mark.skipif(not shutil.which("clang++-22"), reason="run `scripts/setup lint` to install clang")
def test_clang(tmp_path):
    toolkit = Path(shutil.which(NVCC)).resolve().parents[1]
    subprocess.run(["clang++-22", "-O2", "-gline-tables-only", f"--cuda-path={toolkit}", "--cuda-gpu-arch=sm_80",
                    "--cuda-include-ptx=all", "-Wno-unknown-cuda-version", EXAMPLE, "-o", tmp_path / "program",
                    f"-L{toolkit}/lib64", f"-L{toolkit}/lib", "-lcudart_static"], check=True)
    assert_finds_the_example(check(tmp_path / "program"))


def test_program_built_with_address_sanitizer():
    assert_finds_the_example(check(build(EXAMPLE, *OPTIMISED, "-Xcompiler", "-fsanitize=address")))


def test_source_as_users_save_it(tmp_path):
    source = tmp_path / "mön dossier" / "my kernel.cu"
    source.parent.mkdir()
    source.write_bytes(b"\xef\xbb\xbf" + EXAMPLE.read_bytes().replace(b"\n", b"\r\n"))
    run = check(source)
    assert_finds_the_example(run)
    assert run.errors[0]["stack"][0]["file"] == str(source)
    assert "   8 |   tile[threadIdx.x] = scales[i];\n" in run.stderr


def test_failed_compile(tmp_path):
    (tmp_path / "bad.cu").write_text("int main() { return nothing; }")
    run = check(tmp_path / "bad.cu")
    assert run.status == 125 and "did not compile" in run.stderr and "nothing" in run.stderr


def test_without_line_information():
    run = check(build(EXAMPLE, "-arch=compute_80"))
    assert run.status == 1
    for text in ("argument 2 (const float*)", "dequantize<<<8, 128>>>", "index 1009", "launched in main", "-lineinfo"):
        assert text in run.stderr


def test_two_files():
    run = check(build("programs/caller.cu", *OPTIMISED, PART))
    assert [error["kernel"] for error in run.errors] == ["store_in_part"] and "in 2 launches" in run.stderr


def test_linked_and_loaded_libraries(tmp_path):
    library = build(PART, *OPTIMISED, "-shared", "-Xcompiler", "-fPIC")
    subprocess.run(["g++", HERE / "programs/loader.cpp", "-o", tmp_path / "loader"], check=True)
    for command in ([build("programs/caller.cu", *OPTIMISED, "-Xlinker", library)], [tmp_path / "loader", library]):
        run = check(*command)
        assert [error["kernel"] for error in run.errors] == ["store_in_part"] and "in 2 launches" in run.stderr


def test_no_ptx():
    run = check(build(EXAMPLE, "-gencode", "arch=compute_80,code=sm_80"))
    assert run.status == 125 and "no PTX for the kernel dequantize" in run.stderr and "-arch=sm_80" in run.stderr


def stripped(program, folder):
    subprocess.run(["strip", program, "-o", folder / "stripped"], check=True)
    return folder / "stripped"


@pytest.mark.parametrize("flags", [("-O3",), ("-rdc=true",), ("--default-stream", "per-thread", "-Xcompiler", "-no-pie"),
                                   runtime_of(NVCC)], ids=" ".join)
def test_stripped(flags, tmp_path):
    run = check(stripped(build(EXAMPLE, "-arch=sm_80", "-g", "-lineinfo", *flags), tmp_path))
    assert (run.status, run.kinds) == (1, ["out-of-bounds"]), run.stderr
    assert (run.errors[0]["index"], run.errors[0]["stack"][0]["line"]) == (1009, 8)


@pytest.mark.skipif(not CUDA_12.exists(), reason="run `scripts/setup compatibility` to install CUDA 12.9")
def test_stripped_with_cuda_12(tmp_path):
    run = check(stripped(build(EXAMPLE, "-g", "-lineinfo", "-Wno-deprecated-gpu-targets", nvcc=CUDA_12), tmp_path))
    assert (run.status, run.kinds) == (1, ["out-of-bounds"]), run.stderr


def test_stripped_library_with_a_runtime_of_its_own(tmp_path):
    subprocess.run(["g++", HERE / "programs/loader.cpp", "-o", tmp_path / "loader"], check=True)
    run = check(tmp_path / "loader", stripped(build(PART, *OPTIMISED, "-shared", "-Xcompiler", "-fPIC"), tmp_path))
    assert [error["kernel"] for error in run.errors] == ["store_in_part"] and "in 2 launches" in run.stderr


def test_stripped_runtime_that_is_not_recognised(tmp_path):
    program = stripped(build(EXAMPLE, "-arch=sm_80", "-g", "-lineinfo", "-O3"), tmp_path)
    # Another version of the runtime might set up its frames with the other encoding of `mov %rsp,%rbp`.
    program.write_bytes(program.read_bytes().replace(bytes.fromhex("554889e5534889fb"), bytes.fromhex("55488bec534889fb")))
    run = check(program)
    assert run.status == 125 and "stripped is stripped" in run.stderr and "-cudart shared" in run.stderr


def test_stripped_static_cublas_is_refused_only_if_used(tmp_path):
    program = stripped(build("programs/static_library.cu", *OPTIMISED), tmp_path)
    assert check(program).status == 0
    run = check(program, "use")
    assert run.status == 125 and "cuBLAS is linked statically into a stripped file" in run.stderr


def test_unsupported_driver_call_is_refused_only_if_used():
    program = build("programs/driver.cu", *OPTIMISED, "-lcuda")
    assert check(program).status == 0
    run = check(program, "use")
    assert run.status == 125 and "the driver call cuCheckpointProcessUnlock is not supported" in run.stderr
