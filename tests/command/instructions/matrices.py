"""Probes for the instructions in which a warp holds a matrix."""
import re

from operands import FLOATS, bits_in

ELEMENT = re.compile(r"[bus]\d+|b?f\d+|tf32|e\dm\d")
# Gives each warp 4,096 bytes of shared memory, at %at, full of noise.
TILE = ("shr.u32 %word, %thread, 5; mov.u64 %at, tile; mad.wide.u32 %own, %thread, 128, %at;"
        "mad.wide.u32 %at, %word, 4096, %at;"
        + "".join(f"st.shared.b32 [%own+{at}], <noise;" for at in range(0, 128, 4)) + "bar.sync 0;")
READ_TILE = "bar.sync 0;" + "".join(f"ld.shared.b64 >b64, [%own+{at}];" for at in range(0, 128, 8))


def fragment(sign: str, element: str, elements: int, registers: int = 0) -> str:
    kind = f"matrix_{element}" if element in FLOATS else "noise"
    registers = registers or elements * bits_in(element) // (64 if element == "f64" else 32) // 32
    return "{" + ", ".join([sign + kind] * registers) + "}"


def row_probe(mnemonic: str, modifiers: list[str]) -> str:
    count = next(int(name[1]) for name in modifiers if re.fullmatch(r"x\d", name))
    text = TILE + "mul.lo.u32 %word, %thread, 7; and.b32 %word, %word, 31; mad.wide.u32 %at, %word, 48, %at;"
    text += "" if "shared" in mnemonic else "cvta.shared.u64 %at, %at;"
    if mnemonic.startswith("ld"):
        return f"{text}{mnemonic} {fragment('>', 'b16', 0, count)}, [%at];"
    return f"{text}{mnemonic} [%at], {fragment('<', 'b16', 0, count)};{READ_TILE}"


def matrix_probe(mnemonic: str, variant: int) -> str:
    opcode, *modifiers = mnemonic.split(".")
    if opcode.endswith("matrix"):
        return row_probe(mnemonic, modifiers)
    m, n, k = map(int, re.search(r"m(\d+)n(\d+)k(\d+)", mnemonic).groups())
    types = [modifier for modifier in modifiers if ELEMENT.fullmatch(modifier)]

    def factor(sign: str, element: str, elements: int) -> str:
        return fragment(sign, element, elements, 8 if opcode == "wmma" and element == "f16" else 0)

    if modifiers[0] in ("load", "store"):
        stride = 256 if types[0] == "b1" else 64 if bits_in(types[0]) == 4 else 32
        # The generic forms leave the stride out.
        where = "[%at]" + (f", {stride}" if "global" in mnemonic or "shared" in mnemonic else "")
        text = TILE + ("" if "shared" in mnemonic else "cvta.shared.u64 %at, %at;")
        if modifiers[0] == "store":
            if "global" in modifiers:
                text = "shr.u32 %word, %thread, 5; mad.wide.u32 %at, %word, 4096, %results; /* 16 results */"
            tail = "" if "global" in modifiers else READ_TILE
            return f"{text}{mnemonic} {where.replace(']', '], ' + fragment('<', types[0], m * n))};{tail}"
        if "global" in modifiers:
            text = "shr.u32 %word, %thread, 5; mad.wide.u32 %at, %word, 512, @noise;"
        registers = {"a": factor(">", types[0], m * k), "b": factor(">", types[0], k * n)}
        return f"{text}{mnemonic} {registers.get(modifiers[1]) or fragment('>', types[0], m * n)}, {where};"
    d, a, b, c = types if len(types) == 4 else (types[0], "f16", "f16", types[1])
    copies = 4 if (m, k, a) == (8, 4, "f16") else 1
    sparse = ".sp" in mnemonic
    operands = [fragment(">", d, m * n * copies), factor("<", a, m * k * copies // (2 if sparse else 1)),
                factor("<", b, k * n * copies), fragment("<", c, m * n * copies)]
    operands += ["<singles" if a == "tf32" else "<pairs", str(variant)] if sparse else []
    return f"{mnemonic} {', '.join(operands)};"
