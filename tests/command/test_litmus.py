"""The memory model's classic shapes, at each scope and distance, whole and with one part of the recipe missing."""
import itertools

import pytest
from harness import OPTIMISED, build, check

SHAPES = ["message", "write_write", "read_write", "write_read_causality", "chain", "release_sequence", "lock",
          "store_buffering"]
SCOPES = ["block", "device", "system"]
STYLES = ["fences", "release_acquire"]
FLAWS = ["none", "no_release", "no_acquire", "plain_flag"]
DISTANCES = {"lanes": 1, "warps": 32, "blocks": 96}


def run(shape, scope, style, distance, flaw, *options):
    choices = SHAPES.index(shape), SCOPES.index(scope), STYLES.index(style), DISTANCES[distance], FLAWS.index(flaw)
    return check(*options, build("programs/litmus.cu", *OPTIMISED), *map(str, choices))


@pytest.mark.parametrize("shape, style", itertools.product(SHAPES, STYLES))
@pytest.mark.parametrize("scope, distance", [("block", "lanes"), ("block", "warps"), ("device", "blocks"),
                                             ("system", "blocks")])
def test_every_part_of_the_recipe_is_needed(shape, scope, style, distance):
    whole = run(shape, scope, style, distance, "none")
    assert (whole.status, whole.findings) == (0, []), whole.stderr
    # At most one thread of store buffering touches the data, so only its flags can race.
    for flaw in ["plain_flag"] if shape == "store_buffering" else ["no_release", "no_acquire"]:
        flawed = run(shape, scope, style, distance, flaw)
        assert set(flawed.kinds) == {"data-race"} and len(flawed.kinds) <= 3, flawed.stderr


@pytest.mark.parametrize("shape, style", itertools.product(SHAPES, STYLES))
def test_block_scope_does_not_reach_another_block(shape, style):
    narrow = run(shape, "block", style, "blocks", "none")
    assert set(narrow.kinds) == {"data-race"}
    assert "block scope, but the threads are in different blocks" in narrow.stderr


@pytest.mark.parametrize("seed, threads", itertools.product("123", "12"))
def test_the_verdict_does_not_depend_on_the_schedule(seed, threads):
    options = "--seed", seed, "--threads", threads
    assert run("lock", "device", "fences", "blocks", "none", *options).kinds == []
    assert run("lock", "device", "fences", "blocks", "no_acquire", *options).kinds == ["data-race"]
