import pytest
import warpcheck
from kernels import launch


def test_overrun():
    launch("fill", 9)


def test_clean():
    assert launch("fill") == 0


def test_same_overrun():
    launch("fill", 9)


def test_trap():
    launch("fail")


def test_clean_after_trap():
    assert launch("fill") == 0


@pytest.mark.warpcheck_expect("out-of-bounds")
def test_expected():
    launch("fill", 9)


@pytest.mark.warpcheck_expect("data-race")
def test_expected_in_vain():
    launch("fill")


@pytest.mark.warpcheck_skip("too slow")
def test_skipped():
    launch("fill", 9)


@pytest.mark.xfail
def test_overrun_in_xfail():
    assert launch("fill", 9) != 0


def test_captured():
    with warpcheck.capture() as findings:
        launch("fill", 9)
    assert [(finding.kind, finding.kernel, finding.details["index"]) for finding in findings] == [
        ("out-of-bounds", "fill", 8)
    ]


def test_refused():
    launch("strange")


def test_clean_after_refusal():
    assert launch("fill") == 0
