"""Turns probes into kernels, and runs them on a GPU or under the command."""
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from operands import THREADS, column, register_of
from probes import MATRIX, probe_for

HERE = Path(__file__).resolve().parent
NVCC = os.environ.get("WARPCHECK_NVCC", "nvcc")
HEADER = (".version 8.7\n.target sm_90a\n.address_size 64\n"
          ".global .align 32 .b8 scratch[32768];\n.shared .align 1024 .b8 tile[32768];\n"
          ".shared .align 1024 .b8 left[8192];\n")
PROLOGUE = (".reg .b64 %operands, %results, %in, %out, %own, %at, %policy, %noise;"
            ".reg .b32 %thread, %word; .reg .pred %flag;"
            "ld.param.u64 %operands, [operands]; ld.param.u64 %results, [results]; mov.u32 %thread, %tid.x;"
            "mad.wide.u32 %in, %thread, 8, %operands; mad.wide.u32 %out, %thread, 8, %results;")
COLUMN = THREADS * 8


def tool(name: str) -> Path:
    return Path(shutil.which(NVCC) or NVCC).resolve().with_name(name)


def threads_of(name: str) -> int:
    return 256 if name.split(".")[0] in MATRIX or name.startswith("contraction") else THREADS


@dataclass
class Module:
    """Each kernel is on a line of its own, and writes one column of 8-byte results for each `>`."""
    names: list[str]
    sizes: list[int] = field(default_factory=list)
    columns: dict[tuple[str, int], int] = field(default_factory=lambda: {("noise", 0): 0, ("noise", 1): 1})

    def __post_init__(self) -> None:
        self.text = HEADER + "".join(self.kernel(index, name) for index, name in enumerate(self.names))

    def kernel(self, index: int, name: str) -> str:
        probe = probe_for(name)
        loads, stores = [], []
        is_unary = probe.count("<") == 1

        def bind(match: re.Match[str]) -> str:
            kind, bits = match[2], register_of(match[2])
            register = f"%v{len(loads) + len(stores)}_"
            if match[1] == "<":
                place = 2 if is_unary else len(loads)
                at = f"[%in+{self.columns.setdefault((kind, place), len(self.columns)) * COLUMN}]"
                load = f"ld.global.{bits} {register}, {at};"
                if bits == "pred":
                    load = f"ld.global.b32 %word, {at}; setp.ne.b32 {register}, %word, 0;"
                loads.append((f".reg .{bits} {register};", load))
            else:
                at = f"[%out+{len(stores) * threads_of(name) * 8}]"
                store = f"st.global.{bits} {at}, {register};"
                if bits == "pred":
                    store = f"selp.b32 %word, 1, 0, {register}; st.global.b32 {at}, %word;"
                stores.append((f".reg .{bits} {register};", store))
            return register

        body = re.sub(r"([<>])(\w+)", bind, probe).replace("@noise", "%operands")
        written = re.search(r"/\* (\d+) results", probe)
        self.sizes.append((int(written[1]) if written else len(stores)) * threads_of(name) * 8)
        parts = [PROLOGUE, *(declaration for declaration, _ in loads + stores), *(load for _, load in loads), body,
                 *(store for _, store in stores)]
        return f".visible .entry probe{index}(.param .u64 operands, .param .u64 results) {{{''.join(parts)}ret;}}\n"

    def build(self, folder: Path, for_gpu: bool = False) -> None:
        (folder / "probes.ptx").write_text(self.text)
        (folder / "operands").write_bytes(b"".join(column(*key) for key in self.columns))
        if for_gpu:
            subprocess.run([tool("ptxas"), "-w", "-arch=sm_90a", "probes.ptx", "-o", "probes.cubin"], cwd=folder, check=True)
        image = "kind=elf,sm=90a,file=probes.cubin" if for_gpu else "kind=ptx,sm=90a,file=probes.ptx"
        subprocess.run([tool("fatbinary"), "-64", "--create=probes.fatbin", f"--image3={image}"], cwd=folder, check=True)

    def run(self, folder: Path, command: list, environment: dict[str, str] | None = None) -> dict[str, bytes]:
        plan = "".join(f"probe{index} {threads_of(name)} {self.sizes[index]}\n" for index, name in enumerate(self.names))
        subprocess.run([*command, "probes.fatbin", "operands", "results"], cwd=folder, input=plan, text=True,
                       check=True, env={**os.environ, **(environment or {})})
        with (folder / "results").open("rb") as results:
            return {name: results.read(size) for name, size in zip(self.names, self.sizes)}


def accepted(names: list[str], folder: Path) -> list[str]:
    """Drops the forms that ptxas rejects."""
    while True:
        (folder / "trial.ptx").write_text(Module(names).text)
        trial = subprocess.run([tool("ptxas"), "-w", "-arch=compute_90a", "trial.ptx", "-o", os.devnull], cwd=folder,
                               capture_output=True, text=True)
        if trial.returncode == 0:
            return names
        rejected = {int(line) - HEADER.count("\n") - 1 for line in re.findall(r"line (\d+); (?:error|fatal)", trial.stderr)}
        if not rejected:
            raise RuntimeError(trial.stderr)
        names = [name for index, name in enumerate(names) if index not in rejected]
