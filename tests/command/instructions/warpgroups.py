"""Probes for wgmma. Each form gets one choice of layouts, signs and source of A, by the dice of its name."""

import re

from matrices import ELEMENT, fragment
from operands import FLOATS, Dice

A_SIZE, B_SIZE = 8192, 32768


def fill(array: str, size: int, element: str) -> str:
    """Each warp fills an eighth of the array with its own kind of numbers."""
    kind = f"matrix_{element}" if element in FLOATS else "noise"
    values = [f"%{array}{index}" for index in range(7)]
    text = f".reg .b32 {', '.join(values)};" + "".join(f"mov.b32 {value}, <{kind};" for value in values)
    # Rotating the values and the lanes makes every row different, with few operands.
    return text + (f"mov.u64 %at, {array}; mov.u32 %word, 0; fill_{array}:"
                   f"mad.lo.u32 %place, %word, 5, %thread; and.b32 %place, %place, 31;"
                   f"and.b32 %row, %thread, 224; mad.lo.u32 %row, %row, {size // 1024}, %place;"
                   f"mad.lo.u32 %row, %word, 32, %row; mad.wide.u32 %own, %row, 4, %at;"
                   f"st.shared.b32 [%own], {values[0]}; mov.b32 %place, {values[0]};"
                   + "".join(f"mov.b32 {to}, {value};" for to, value in zip(values, [*values[1:], "%place"]))
                   + f"add.u32 %word, %word, 1; setp.lt.u32 %flag, %word, {size // 1024}; @%flag bra fill_{array};")


def descriptor(array: str, size: int, lines: int, is_transposed: bool, dice: Dice) -> str:
    swizzle = dice.below(4)
    width = [16, 128, 64, 32][swizzle]
    leading, stride = dice.pick([(128, 256), (16 * lines, 128)]) if swizzle == 0 else (16, 8 * width)
    start, span = 32 * dice.below(max(width // 32, 1)), lines * max(width, 32)
    if swizzle != 0 and is_transposed:
        groups = -(-lines * 2 // width)
        leading, stride = dice.pick([(16 * width, 8 * width), (8 * width, groups * 8 * width)])
        start, span = 0, groups * 16 * width
    # A tile may start some rows into its pattern, and the descriptor may say so.
    rows = dice.below(8) if span + 1024 <= size and dice.below(3) == 0 else 0
    base = rows * dice.below(2) if swizzle != 0 else 0
    start += 128 * rows + 1024 * dice.below((size - span - 128 * rows) // 1024 + 1)
    fields = swizzle << 62 | base << 49 | stride // 16 << 32 | leading // 16 << 16
    return (f".reg .b64 %of_{array}; mov.u64 %at, {array}; add.u64 %at, %at, {start}; bfe.u64 %at, %at, 4, 14;"
            f"or.b64 %of_{array}, %at, {fields:#x};")


def warpgroup_probe(name: str) -> str | None:
    mnemonic = name.partition("/")[0]
    if "mma_async" not in mnemonic:
        return None
    dice = Dice(name)
    n = int(re.search(r"m64n(\d+)", mnemonic)[1])
    d, a, b = [modifier for modifier in mnemonic.split(".") if ELEMENT.fullmatch(modifier)]
    can_transpose = a in ("f16", "bf16")
    is_a_in_registers = dice.below(3) == 0
    turns = [dice.below(2) * can_transpose for _ in "ab"]
    sums = [f"%sum{index}" for index in range(n // (4 if d == "f16" else 2))]
    firsts = [f"%first{index}" for index in range(5)]
    text = f".reg .b32 %row, %place, {', '.join([*firsts, *sums])};"
    text += fill("left", A_SIZE, a) + fill("tile", B_SIZE, b)
    text += descriptor("left", A_SIZE, 64, turns[0], dice) + descriptor("tile", B_SIZE, n, turns[1], dice)
    text += "".join(f"mov.b32 {first}, {fragment('<', d, 0, 1)[1:-1]};" for first in firsts)
    text += "".join(f"mov.b32 {sum_}, {firsts[index % 5]};" for index, sum_ in enumerate(sums))
    operands = ["{" + ", ".join(sums) + "}", fragment("<", a, 0, 4) if is_a_in_registers else "%of_left", "%of_tile",
                "%flag"]
    operands += [dice.pick(["1", "1", "-1"]) for _ in "ab"] if a in FLOATS else []
    operands += [str(turn) for turn in turns[is_a_in_registers:]] if can_transpose else []
    return (f"{text}setp.ne.u32 %flag, {dice.below(4)}, 0; fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned;"
            f"{mnemonic} {', '.join(operands)}; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
            + "".join(f"mov.b32 >b32, {sum_};" for sum_ in sums))
