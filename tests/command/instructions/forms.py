"""Spells out the patterns of the device's table of instructions."""
import itertools
import math

from operands import Dice
from probes import MEMORY, probe_for, variants_of
from sequences import SEQUENCES

# Cache hints, scopes and orderings multiply a memory instruction's spellings, and change no result.
MOST_MEMORY_FORMS = 150


def mnemonics_of(pattern: str) -> list[str]:
    opcode, *groups = pattern.split()
    choices = [[""] * group.startswith("[") + group.strip("[]").split("|") for group in groups]
    if opcode not in MEMORY or math.prod(map(len, choices)) <= MOST_MEMORY_FORMS:
        return [opcode + "".join(chosen) for chosen in itertools.product(*choices)]
    dice = Dice(opcode + groups[-1])
    return [opcode + "".join(dice.pick(group[:1] if not group[0] and dice.below(2) else group) for group in choices)
            for _ in range(MOST_MEMORY_FORMS)]


def probe_names(patterns: list[str]) -> list[str]:
    names = {name for pattern in patterns for mnemonic in mnemonics_of(pattern) for name in variants_of(mnemonic)}
    return sorted(name for name in names | set(SEQUENCES) if probe_for(name))
