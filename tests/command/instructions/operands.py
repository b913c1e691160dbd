"""Edge and random operands. A column holds one for each thread, and depends only on its kind and place."""
import random
import struct

THREADS = 1024
# Bits of exponent and of fraction.
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "tf32": (8, 23), "f32": (8, 23), "f64": (11, 52), "e4m3": (4, 3),
          "e5m2": (5, 2)}


class Dice:
    """Python keeps only random()'s own sequence the same from version to version."""

    def __init__(self, seed: str):
        self.source = random.Random(seed)

    def below(self, end: int) -> int:
        return int(self.source.random() * end)

    def bits(self, count: int) -> int:
        return (self.below(1 << 32) << 32 | self.below(1 << 32)) % (1 << count)

    def pick(self, choices):
        return choices[self.below(len(choices))]


def bits_in(kind: str) -> int:
    if kind in FLOATS:
        return 1 + sum(FLOATS[kind])
    return 2 * bits_in(kind[:-2]) if kind.endswith("x2") else int(kind[1:])


def float_edges(kind: str) -> list[int]:
    exponent, fraction = FLOATS[kind]
    least, sign = 1 << fraction, 1 << exponent + fraction
    one, infinity = (sign >> 1) - least, sign - least
    both = [0, 1, least - 1, least, one - least, one - 1, one, one + least // 2, infinity - 1, infinity]
    return [*both, *(sign | edge for edge in both), one + 1, least + 1, one + least + least // 4, infinity + 1,
            sign - 1, sign | infinity + least // 2 + 1]


def integer_edges(bits: int) -> list[int]:
    small = [0, 1, 2, 3, 7, 16, 31, 32, 33, 127, 128, 255, 256, 0x7FFF, 0x8000, 0xFFFFFF, -1, -2, -128, -129, -32769]
    top = 1 << bits - 1
    return [edge % (1 << bits) for edge in (*small, top - 1, top, top + 1, top >> 1, 1 << bits // 2)]


def random_float(kind: str, dice: Dice) -> int:
    exponent, fraction = FLOATS[kind]
    bias = (1 << exponent - 1) - 1
    # Around one, and around the ends of the narrower formats and of the integers.
    centre = dice.pick([0, 0, 0, 2, 7, 15, 23, 31, 63, 127, -8, -14, -24, -126, -149, dice.bits(exponent) - bias])
    power = min(max(bias + centre + dice.below(5) - 2, 0), 2 * bias)
    # Trailing zeros make ties, and trailing ones make carries.
    tail = (1 << dice.below(fraction + 1)) - 1
    digits = dice.bits(fraction)
    return (dice.bits(1) << exponent | power) << fraction | dice.pick([digits, digits & ~tail, digits | tail])


def scalar(kind: str, place: int, thread: int, dice: Dice) -> int:
    if kind.endswith("x2"):
        element = kind[:-2]
        return scalar(element, place, thread, dice) | scalar(element, 2, THREADS, dice) << bits_in(element)
    bits = bits_in(kind)
    edges = float_edges(kind) if kind in FLOATS else integer_edges(bits)
    if place < 2 and thread < len(edges) ** 2:
        return edges[divmod(thread, len(edges))[place]]
    if thread < len(edges):
        return edges[thread]
    if dice.below(8) == 0:
        return dice.pick(edges)
    if kind in FLOATS:
        return random_float(kind, dice)
    return dice.pick([dice.bits(bits), dice.bits(dice.below(bits) + 1), -dice.bits(dice.below(bits)) % (1 << bits)])


def matrix_element(kind: str, warp: int, dice: Dice) -> int:
    """Each warp has its own mix: short numbers first, then ever wider ranges, tiny numbers, and edges."""
    exponent, fraction = FLOATS[kind]
    bias = (1 << exponent - 1) - 1
    if warp == 7 and dice.below(24) == 0:
        return dice.pick(float_edges(kind))
    if warp >= 5 and dice.below(3) == 0:
        return dice.bits(1) << exponent + fraction
    spread = min([1, 1, 3, 6, 12, 0, 0, 2][warp], bias - 1)
    power = bias + dice.below(2 * spread + 1) - spread
    if warp in (5, 6):
        power = dice.pick([0, 1, 2, bias - 1] if warp == 5 else [0, max(bias // 2 - 4, 0)])
    digits = dice.bits(1) << fraction - 1 if warp == 0 else dice.bits(fraction)
    return (dice.bits(1) << exponent | power) << fraction | digits


def operand(kind: str, place: int, thread: int, dice: Dice) -> int:
    warp = thread // 32 % 8
    if kind.startswith("matrix_"):
        element = kind.removeprefix("matrix_")
        bits = bits_in(element)
        return sum(matrix_element(element, warp, dice) << at for at in range(0, max(bits, 32), bits))
    if kind in ("pairs", "singles"):  # Which elements of a sparse matrix are there.
        return sum(dice.pick([4, 8, 9, 12, 13, 14] if kind == "pairs" else [4, 14]) << at for at in range(0, 32, 4))
    if kind == "pred":
        return warp if warp < 2 else dice.bits(1)
    if kind == "count":
        return dice.pick([dice.below(34), dice.below(34), dice.below(70), dice.pick(integer_edges(32))])
    if kind == "lane":
        return dice.below(32)
    if kind == "step":
        return (dice.below(17) - 8) % (1 << 32)
    if kind == "segment":
        return dice.pick([0, 16, 24, 28, 30, 31]) << 8 | dice.pick([0, 31, dice.below(32)])
    return dice.bits(64) if kind == "noise" else scalar(kind, place, thread, dice)


def column(kind: str, place: int) -> bytes:
    dice = Dice(f"{kind} {place}")
    return struct.pack(f"<{THREADS}Q", *(operand(kind, place, thread, dice) for thread in range(THREADS)))


def register_of(kind: str) -> str:
    if kind.startswith("matrix_"):
        return "b64" if kind == "matrix_f64" else "b32"
    if kind in ("pairs", "singles", "count", "lane", "step", "segment", "noise"):
        return "b32"
    return kind if kind == "pred" else f"b{max(bits_in(kind), 16)}"
