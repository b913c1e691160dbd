"""What is kept of the GPU's results, and what counts as the same result."""
import hashlib
import json
import lzma
import math
import re
import struct
from pathlib import Path

from operands import FLOATS, bits_in

RECORDED = Path(__file__).resolve().parent / "recorded"
INSTRUCTIONS = RECORDED / "instructions.json.xz"
# The relative and absolute errors that the ISA allows; the first match counts.
BOUNDS = {
    r"div\.(approx|full).*": (2 ** -22, 0),
    r"(rcp|rsqrt)\.approx\.ftz\.f64": (2 ** -20, 0),
    r"rsqrt\.approx\.f64": (2 ** -52, 0),
    r"(rcp|sqrt)\.approx.*": (2 ** -23, 0),
    r"rsqrt\.approx.*": (2 ** -22.9, 0),
    r"(sin|cos)\.approx.*": (0, 2 ** -20.5),
    r"lg2\.approx.*": (2 ** -22, 2 ** -22),
    r"ex2\.approx.*\.f32": (2 ** -22, 0),
    r"ex2\.approx\.f16.*": (2 ** -9.9, 0),
    r"ex2\.approx\.ftz\.bf16.*": (2 ** -7, 0),
    r"tanh\.approx\.f32": (2 ** -11, 0),
    r"tanh\.approx\.f16.*": (0, 2 ** -10.987),
    r"tanh\.approx\.bf16.*": (0, 2 ** -8),
}
# Which of two NaNs these pass on depends on the order in which ptxas leaves their operands.
ANY_NAN = re.compile(r"(add|sub|mul|fma|mad|div|atom|red|mma|wmma\.mma|contraction)\b.*f64.*")


def bound_of(name: str) -> tuple[float, float] | None:
    return next((bound for pattern, bound in BOUNDS.items() if re.fullmatch(pattern, name)), None)


def words_of(results: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(results) // 8}Q", results)


def value_of(bits: int, kind: str) -> tuple[float, float]:
    """The number, and the size of its last place."""
    exponent, fraction = FLOATS[kind]
    power, digits = bits >> fraction & (1 << exponent) - 1, bits & (1 << fraction) - 1
    sign = -1 if bits >> exponent + fraction & 1 else 1
    if power == (1 << exponent) - 1:
        return (math.nan if digits else sign * math.inf), 0
    unit = math.ldexp(1, max(power, 1) - (1 << exponent - 1) + 1 - fraction)
    return sign * (digits | (power > 0) << fraction) * unit, unit


def is_close(ours: int, theirs: int, kind: str, relative: float, absolute: float = 0) -> bool:
    """Allows one more unit in the last place, for our own rounding."""
    if kind.endswith("x2"):
        return all(is_close(ours >> at & 0xFFFF, theirs >> at & 0xFFFF, kind[:-2], relative, absolute)
                   for at in (0, bits_in(kind) // 2))
    (a, unit), (b, _) = value_of(ours, kind), value_of(theirs, kind)
    return ours == theirs or math.isfinite(a) and abs(a - b) <= max(relative * abs(a), absolute) + unit


def summary(name: str, results: bytes) -> str | list[int]:
    """A digest, or the results themselves where they are approximate."""
    if bound_of(name):
        return list(words_of(results))
    if ANY_NAN.fullmatch(name):
        words = [word if word % (1 << 63) <= 0x7FF << 52 else (1 << 63) - 1 for word in words_of(results)]
        results = struct.pack(f"<{len(words)}Q", *words)
    return hashlib.sha256(results).hexdigest()[:10]


def agrees(name: str, results: bytes, recorded: str | list[int]) -> bool:
    if bound := bound_of(name):
        kind = name.rpartition(".")[2]
        return all(is_close(ours, theirs, kind, *bound) for ours, theirs in zip(words_of(results), recorded, strict=True))
    return summary(name, results) == recorded


def save(results: dict[str, bytes], known: dict[str, str | list[int]]) -> None:
    summaries = known | {name: summary(name, result) for name, result in results.items()}
    INSTRUCTIONS.write_bytes(lzma.compress(json.dumps(summaries, indent=0, sort_keys=True).encode()))


def load() -> dict[str, str | list[int]]:
    return json.loads(lzma.decompress(INSTRUCTIONS.read_bytes()))
