"""Checks that ptxas makes the same object from printed PTX as from the original.

Usage: round_trip.py REPRINT_PTX NVCC

It covers CUB's radix sort and a varied sample of the tests' CUDA files. With WARPCHECK_TEST_EFFORT above 1 it covers
them all. Each is compiled both optimised with -lineinfo and with -G.
"""
import os
import re
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
TESTS = HERE.parent
ROOT = TESTS.parent
REPRINT, NVCC = sys.argv[1:3]
PTXAS = Path(NVCC).resolve().with_name("ptxas")
SAMPLE = ["ptx/radix_sort.cu", "fuzz/seed.cu", "command/cases/async_copies.cu", "command/cases/fragments.cu",
          "command/cases/pointers.cu", "command/cases/textures.cu"]
# These hold the PTX's own text and line numbers, which printing changes.
ABOUT_THE_TEXT = re.compile(r"\.nv_debug_(ptx_txt|line_sass|info_ptx)")


def string_at(data, start):
    return data[start:data.index(0, start)].decode()


def sections_of(path):
    """The contents of an ELF file's sections, by name."""
    data = path.read_bytes()
    table, = struct.unpack_from("<Q", data, 0x28)
    entry_size, count, names_index = struct.unpack_from("<HHH", data, 0x3A)
    headers = [struct.unpack_from("<IIQQQQ", data, table + index * entry_size) for index in range(count)]
    names = headers[names_index][4]
    only_a_size = {8, 0x70000007, 0x70000009, 0x7000000A}  # Zeroed, global, local and shared memory.
    return {string_at(data, names + name):
            size if kind in only_a_size else data[start:start + size]
            for name, kind, _, _, start, size in headers}


def assemble(text, *flags):
    arch = re.search(r"^\.target (\w+)", text, re.M)[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.ptx").write_text(text)
        subprocess.run([PTXAS, "-w", f"-arch={arch}", *flags, "in.ptx", "-o", "out.cubin"], cwd=folder, check=True)
        sections = sections_of(Path(folder, "out.cubin"))
    # One section's name has a hash of the text in it, which shifts the other names. So symbols are compared by name,
    # without the line of the PTX that ends the name of a function's own variable.
    names, _ = sections.pop(".strtab"), sections.pop(".shstrtab")
    symbols = [(re.sub(r"__\d+$", "", string_at(names, name)), *rest)
               for name, *rest in struct.iter_unpack("<IBBHQQ", sections[".symtab"])]
    sections[".symtab"] = [symbol for symbol in symbols if not ABOUT_THE_TEXT.search(symbol[0])]
    return {name: contents for name, contents in sections.items() if not ABOUT_THE_TEXT.search(name)}


def output_of(*command, text=None):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def ptx_of(source, flag):
    """A file of cases names its own architecture and linkage in a comment."""
    header = re.search(r"^// nvcc: (.*)", source.read_text(), re.M)
    own = [word for word in header[1].split() if word.startswith("-")] if header else []
    arch = [] if any(word.startswith("-arch") for word in own) else ["-arch=compute_80"]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([NVCC, "-w", "-std=c++17", "--extended-lambda", f"-I{ROOT / 'include'}", f"-I{ROOT / 'src'}",
                        *arch, *own, flag, "-ptx", source, "-o", "out.ptx"], cwd=folder, check=True)
        return Path(folder, "out.ptx").read_text()


class RoundTrip(unittest.TestCase):
    def assert_survives_printing(self, original, *flags):
        printed = output_of(REPRINT, text=original)
        self.assertTrue(output_of(REPRINT, text=printed) == printed, "printing again changed the text")
        expected, actual = assemble(original, *flags), assemble(printed, *flags)
        self.assertEqual(".entry" in original or ".func" in original, any(name.startswith(".text.") for name in expected))
        self.assertEqual([name for name in expected | actual if expected.get(name) != actual.get(name)], [])

    def test_rare_syntax(self):
        self.assert_survives_printing((HERE / "rare_syntax.ptx").read_text(), "--compile-only", "-lineinfo")

    def test_compiled_code(self):
        is_thorough = int(os.environ.get("WARPCHECK_TEST_EFFORT", "1")) > 1
        for source in sorted(TESTS.rglob("*.cu")) if is_thorough else [TESTS / name for name in SAMPLE]:
            for for_nvcc, for_ptxas in [("-lineinfo", "-lineinfo"), ("-G", "-g")]:
                with self.subTest(source=str(source.relative_to(TESTS)), flag=for_nvcc):
                    self.assert_survives_printing(ptx_of(source, for_nvcc), "--compile-only", for_ptxas)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[3:]])
