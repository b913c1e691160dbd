"""These tests run under `pytest --warpcheck`, so a finding that a test does not capture fails it."""

import linecache
from contextlib import contextmanager
from types import SimpleNamespace

import warpcheck


@contextmanager
def finds(kind):
    """The block must give exactly one finding, of this kind. It is then the `finding` of what this yields."""
    result = SimpleNamespace()
    with warpcheck.capture() as findings:
        yield result
    assert [finding.kind for finding in findings] == [kind], "\n".join(map(str, findings))
    result.finding = findings[0]


def text_at(stack):
    return linecache.getline(stack[0].file, stack[0].line).strip()


def related(finding, role):
    return next(other.stack for other in finding.related if other.role == role)
