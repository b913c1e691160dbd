"""What compilers make of the headers. Usage: compilation.py NVCC HOST_COMPILER..."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

NVCC, *HOST_COMPILERS = sys.argv[1:]
HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"
TOOLKIT_HEADERS = Path(NVCC).resolve().parents[1]
NEED_CUDA = {"buffer.hpp", "cuda.hpp", "launch.hpp"}

MISUSES = {
    "one {} for each argument": 'WC_ASSERT(true, "{} {}", 1);',
    "one index for each dimension": "view<int, 2>()(1);",
    "give the container a name": "view<const int> v = std::vector<int>(3);",
    "cannot index device memory": "buffer<int>(1)[0];",
    "same element type": "buffer<int>(1).copy_from(std::vector<float>(1));",
    "one argument for each of the kernel's parameters": "WC_LAUNCH(kernel, {1, 1}, 1, 2);",
    "no such field": "soa_view<int>().field<1>();",
}


def check_syntax(compiler: str, source: str, with_cuda: bool) -> subprocess.CompletedProcess[str]:
    command = [compiler, "-std=c++17", "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion"]
    command += ["-Werror", f"-I{INCLUDE}", "-xc++", "-"]
    if with_cuda:
        command += ["-isystem", str(next(TOOLKIT_HEADERS.glob("**/include/cuda_runtime_api.h")).parent)]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=False)


def machine_code(*flags: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "kernel.cubin")
        source = HERE / "compiled_out.cu"
        subprocess.run([NVCC, "-std=c++17", "-arch=sm_80", "-cubin", f"-I{INCLUDE}", *flags, source, "-o", cubin], check=True)
        return cubin.read_bytes()


def device_errors(source: str, flag: str, checks: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.cu").write_text(source.replace("CHECKS", checks))
        command = [NVCC, "-std=c++17", "-ptx", f"-I{INCLUDE}", flag, "kernel.cu"]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stderr


class Compilation(unittest.TestCase):
    def test_each_header_stands_alone(self) -> None:
        for header in sorted((INCLUDE / "warpcheck").glob("*.hpp")):
            if header.name in ("catch2.hpp", "doctest.hpp", "sycl.hpp"):
                continue  # Their own tests or examples include nothing else.
            with self.subTest(header.name):
                source = f"#include <warpcheck/{header.name}>\n"
                self.assertEqual(check_syntax(HOST_COMPILERS[0], source, header.name in NEED_CUDA).stderr, "")

    def test_checks_cause_no_warnings(self) -> None:
        source = """#include <warpcheck/warpcheck.hpp>
            int f(warpcheck::view<int> v, int i, unsigned n) {
              WC_ASSERT(i + 1 < n, "{}", i);
              WC_EXPECT(i >= 0 && v[i] != 0);
              return v[n];
            }"""
        for compiler in HOST_COMPILERS:
            for prefix in ("", "#define WC_DISABLE_CHECKS\n"):
                with self.subTest(compiler=compiler, prefix=prefix):
                    self.assertEqual(check_syntax(compiler, prefix + source, False).stderr, "")

    def test_misuse_states_the_remedy(self) -> None:
        source = "#include <cuda_runtime.h>\n#include <warpcheck/warpcheck.hpp>\n"
        source += "using namespace warpcheck;\nvoid kernel(int);\n"
        source += "".join(f"void f{n}() {{ {misuse} }}\n" for n, misuse in enumerate(MISUSES.values()))
        errors = [line for line in check_syntax(HOST_COMPILERS[0], source, True).stderr.splitlines() if "error" in line]
        for remedy in MISUSES:
            self.assertIn(remedy, "\n".join(errors))

    def test_a_check_in_a_kernel_refuses_a_host_operator(self) -> None:
        source = """#include <warpcheck/detail/gtest_assertions.hpp>
            struct pair {
              SPACE bool operator==(const pair&) const { return false; }
              SPACE bool operator<(const pair&) const { return false; }
              SPACE explicit operator bool() const { return false; }
            };
            __global__ void kernel(pair a, pair b) { CHECKS }"""
        for checks in ("EXPECT_EQ(a, b);", "WC_EXPECT(a < b);", "WC_ASSERT(a);"):
            with self.subTest(checks):
                self.assertIn("calling a __host__ function", device_errors(source, "-DSPACE=", checks))
        self.assertEqual(device_errors(source, "-DSPACE=__device__", "EXPECT_EQ(a, b); WC_EXPECT(a < b); WC_ASSERT(a);"), "")

    def test_disabled_checks_leave_the_machine_code_as_it_was(self) -> None:
        disabled = machine_code("-DWC_DISABLE_CHECKS")
        self.assertEqual(disabled, machine_code("-DWC_DISABLE_CHECKS", "-DDELETE_CHECKS"))
        self.assertNotEqual(disabled, machine_code())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
