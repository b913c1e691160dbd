"""The PTX that tries one instruction form. In it `<KIND` is a fresh operand and `>KIND` a recorded result.

A probe's name is a mnemonic, then perhaps a slash and the number of a variant with other operands.
"""
import re

from matrices import matrix_probe
from operands import Dice, bits_in
from sequences import SEQUENCES
from warpgroups import warpgroup_probe

TYPE = re.compile(r"pred|[bus]\d+(x2)?|b?f\d+(x2)?|tf32|e\dm\dx2")
ARITIES = {1: "abs neg not cnot brev rcp sqrt rsqrt sin cos lg2 ex2 tanh mov",
           2: "add sub mul mul24 div rem min max and or xor copysign", 3: "mad mad24 fma sad"}
ARITY = {opcode: arity for arity, opcodes in ARITIES.items() for opcode in opcodes.split()}
# T and U are the instruction's first and second types.
SIGNATURES = {
    "popc": ">u32, <T", "clz": ">u32, <T", "bfind": ">u32, <T", "testp": ">pred, <T",
    "shl": ">T, <T, <count", "shr": ">T, <T, <count", "shf": ">T, <T, <T, <count", "szext": ">T, <T, <count",
    "bfe": ">T, <T, <count, <count", "bfi": ">T, <T, <T, <count, <count", "bmsk": ">T, <count, <count",
    "fns": ">T, <T, <lane, <step", "prmt": ">T, <noise, <noise, <noise", "selp": ">T, <T, <T, <pred",
    "slct": ">T, <T, <T, <U", "dp4a": ">u32, <u32, <u32, <u32", "dp2a": ">u32, <u32, <u32, <u32",
    "shfl": ">T|>pred, <noise, <count, <segment, -1", "vote": ">T, <pred, -1", "redux": ">T, <T, -1",
    "activemask": ">T", "elect": ">u32|>pred, -1", "movmatrix": ">b32, <noise",
}
VIDEO = re.compile(r"v(add|sub|absdiff|min|max|shl|shr|mad|set|avrg)([24]?)")
MEMORY = {"ld", "ldu", "st", "atom", "red"}
MATRIX = {"mma", "wmma", "wgmma", "ldmatrix", "stmatrix"}
# sm_90 lacks these, and cases/newer_cards.cu tries them.
NEWER_TYPES = {"f32x2", "e2m1x2", "e2m3x2", "e3m2x2", "ue8m0x2"}


def variants_of(mnemonic: str) -> list[str]:
    opcode = mnemonic.split(".")[0]
    count = 8 if opcode == "lop3" else 4 if ".sp" in mnemonic else 3 if VIDEO.fullmatch(opcode) else 1
    if re.fullmatch(r"v(?!mad)[a-z]+(\.[us]32)+\.sat(\.wrap|\.clamp)?", mnemonic):
        count = 2  # ptxas does not saturate to part of a word as the ISA says, and the CPU device does.
    if re.fullmatch(r"mma\.sp.*m16n8k32.*\.f16\..*", mnemonic):
        count = 2  # ptxas lets the other selectors through, and the GPU traps on them.
    return [mnemonic, *(f"{mnemonic}/{variant}" for variant in range(1, count))]


def video_operands(opcode: str, modifiers: list[str], variant: int, dice: Dice) -> str:
    if parts := {"2": 2, "4": 4}.get(opcode[-1]):
        letter = ".h" if parts == 2 else ".b"
        chosen = dice.below((1 << parts) - 1) + 1
        mask = letter + "".join(str(part) for part in reversed(range(parts)) if chosen >> part & 1)
        a, b = (letter + "".join(str(dice.below(2 * parts)) for _ in range(parts)) for _ in "ab")
        return f">u32{mask}, <u32{a}, <noise{b}, <noise" if variant else ">u32, <u32, <u32, <noise"
    selectors = [".b0", ".b1", ".b2", ".b3", ".h0", ".h1"]
    a, b = (dice.pick(["", *selectors]) if variant else "" for _ in "ab")
    if opcode == "vmad":
        signs = ["", "", ""]
        if variant and "po" not in modifiers:
            signs[dice.below(3)] = "-"
        return f">u32, {signs[0]}<u32{a}, {signs[1]}<u32{b}, {signs[2]}<u32"
    if {"add", "min", "max"} & set(modifiers):
        return f">u32, <u32{a}, <u32{b}, <u32"
    return f">u32{dice.pick(selectors)}, <u32{a}, <u32{b}, <noise" if variant == 2 else f">u32, <u32{a}, <u32{b}"


def memory_probe(mnemonic: str, opcode: str, modifiers: list[str], kind: str) -> str | None:
    """Each thread fills 32 bytes of its own, applies the instruction to them, and reads them back."""
    spaces = [name.split(":")[0] for name in modifiers]
    space = next((name for name in spaces if name in ("global", "shared", "local", "const", "param")), None)
    if space in ("const", "param") or "async" in modifiers:  # clusters.cu has the asynchronous forms.
        return None
    count = next((int(name[1:]) for name in modifiers if re.fullmatch(r"v\d", name)), 1)
    wide = kind == "b128"
    element, count = ("b64", 2) if wide else (kind, count)
    size = bits_in(element) // 8
    fill = "".join(f"st.b{size * 8} [%own+{index * size}], <{element};" for index in range(count))
    read = "".join(f"ld.b{size * 8} >{element}, [%own+{index * size}];" for index in range(count))
    text = ".local .align 32 .b8 private[32];" if space == "local" else ""
    home = {"shared": "cvta.shared.u64 %own, tile;", "local": "cvta.local.u64 %own, private;"}
    text += home.get(space, "cvta.global.u64 %own, scratch;")
    text += "" if space == "local" else "mad.wide.u32 %own, %thread, 32, %own;"
    text += f"cvta.to.{space}.u64 %at, %own;" if space else "mov.b64 %at, %own;"
    if opcode == "ldu" or "nc" in modifiers:  # These must not see the kernel's own stores.
        text, fill, read = "mov.b64 %at, @noise;", "", ""
    policy = ", %policy" if "L2::cache_hint" in modifiers else ""
    text += "createpolicy.fractional.L2::evict_last.b64 %policy;" if policy else ""
    result, value = (", ".join([sign + element] * count).join("{}") if count > 1 else sign + element for sign in "><")
    after = ""
    if wide:
        text += ".reg .b128 %wide, %old;"
        fill += f"mov.b128 %wide, {value};"
        result, value, after = "%old", "%wide", f"mov.b128 {result}, %old;" if opcode != "st" else ""
    operands = [result] * (opcode in ("ld", "ldu", "atom")) + ["[%at]"]
    operands += [value] * (2 if "cas" in modifiers else opcode in ("st", "atom", "red"))
    return f"{text}{fill}{mnemonic} {', '.join(operands)}{policy};{after}{read}"


def operands_of(opcode: str, modifiers: list[str], types: list[str], variant: int, dice: Dice) -> str | None:
    logic = ", <pred" if {"and", "or", "xor"} & set(modifiers) else ""
    if VIDEO.fullmatch(opcode):
        return video_operands(opcode, modifiers, variant, dice)
    if opcode == "setp":
        return (">pred" if types[0] in ("f16", "bf16") else ">pred|>pred") + ", <T, <T" + logic
    if opcode == "set":
        return ">T, <U, <U" + logic
    if opcode == "lop3":
        return f">T{'|>pred' if logic else ''}, <T, <T, <T, {dice.below(256)}{logic}"
    if opcode == "match":
        return ">b32|>pred, <T, -1" if "all" in modifiers else ">b32, <T, -1"
    if opcode == "cvt" and "pack" in modifiers:
        return ">b32, <s32, <s32" + ", <noise" * (len(types) == 3)
    if opcode == "cvt":
        return ">T, <U, <U" if types[0].endswith("x2") and types[1] == "f32" else ">T, <U"
    if "wide" in modifiers:
        wide = f"b{2 * bits_in(types[0])}"
        return f">{wide}, <T, <T" + f", <{wide}" * (opcode == "mad")
    if opcode == "mov" and ({"v2", "v4", "b128"} & set(modifiers)):
        return None
    return ">T" + ", <T" * ARITY[opcode] if opcode in ARITY else SIGNATURES.get(opcode)


def probe_for(name: str) -> str | None:
    """None for an instruction that has no result of its own to compare."""
    if name in SEQUENCES:
        return SEQUENCES[name]
    mnemonic, _, variant = name.partition("/")
    opcode, *modifiers = mnemonic.split(".")
    types = [modifier for modifier in modifiers if TYPE.fullmatch(modifier)]
    if NEWER_TYPES & set(modifiers):
        return None
    if opcode == "wgmma":
        return warpgroup_probe(name)
    if opcode in MATRIX:
        return matrix_probe(mnemonic, int(variant or 0))
    if opcode in MEMORY:
        return memory_probe(mnemonic, opcode, modifiers, types[0])
    if opcode in ("addc", "subc", "madc") or "cc" in modifiers:
        chain = "sub" if opcode.startswith("sub") else "add"
        operands = ", ".join([f"<{types[0]}"] * (3 if opcode.startswith("mad") else 2))
        return (f"{chain}.cc.u32 >u32, <noise, <noise; {mnemonic} >{types[0]}, {operands};"
                f"{chain}c.u32 >u32, 0, 0;")
    operands = operands_of(opcode, modifiers, types, int(variant or 0), Dice(name))
    return operands and f"{mnemonic} " + re.sub("[TU]", lambda match: types[match[0] == "U"], operands) + ";"
