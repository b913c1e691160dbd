"""No kernel can crash the device or write to the memory of the process."""
import resource

import pytest
from harness import OPTIMISED, SANITIZER, build, check


def run_wild(how, seed=0, **expected):
    return check("--error-exitcode", "0", build("programs/wild.cu", *OPTIMISED), how, str(seed), **expected)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("how, kind", [("addresses", "invalid-address"), ("services", "invalid-free"), ("jump", "invalid-address")])
def test_wild_addresses(how, kind, seed):
    # Random stores sometimes land on one word with one value.
    run = run_wild(how, seed, repeated_warnings=["data-race"] if how == "addresses" else [])
    assert run.status == 0 and run.stdout.endswith("host intact\n") and kind in run.kinds, run.stderr


@pytest.mark.parametrize("how, kind", [("recursion", "stack-overflow"), ("stack", "stack-overflow"), ("shared", "invalid-launch")])
def test_huge_sizes(how, kind):
    run = run_wild(how)
    assert (run.status, set(run.kinds)) == (0, {kind}) and "cudaSuccess" not in run.stdout, run.stderr


def test_more_memory_than_there_is():
    run = run_wild("memory", warnings=["api-error"])
    assert (run.status, run.kinds, run.stdout) == (0, [], "cudaErrorMemoryAllocation, host intact\n")


def test_shadows_that_outgrow_the_memory_are_refused():
    def run_in_little_memory(*options):
        return check(*options, build("programs/wild.cu", *OPTIMISED), "shadows", "0",
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_RSS, (200 << 20,) * 2))

    run = run_in_little_memory()
    assert run.status == 125 and "needs more memory than there is" in run.stderr
    if not SANITIZER:  # Its own shadows count too.
        assert run_in_little_memory("--check", "memory,init,sync").stdout == "cudaSuccess, host intact\n"
