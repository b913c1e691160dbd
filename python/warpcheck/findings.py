"""Findings as objects, and the blocks of a program that answer for their own."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from warpcheck._device import library


@dataclass(frozen=True)
class Frame:
    file: str
    line: int
    function: str


@dataclass(frozen=True)
class Related:
    role: str  # Such as "allocated" or "launched".
    stack: tuple[Frame, ...]


@dataclass(frozen=True)
class Finding:
    """One fault. `str` gives its report."""

    kind: str
    severity: str
    message: str
    kernel: str
    count: int
    stack: tuple[Frame, ...]
    related: tuple[Related, ...] = field(repr=False)
    details: Mapping[str, Any] = field(repr=False, hash=False)  # Every key that it has in the JSON report.
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def _finding_of(details: dict[str, Any], text: str) -> Finding:
    def frames(owner: dict[str, Any]) -> tuple[Frame, ...]:
        return tuple(Frame(**frame) for frame in owner["stack"])

    fields = (details[key] for key in ("kind", "severity", "message", "kernel", "count"))
    kind, severity, message, kernel, count = fields
    related = tuple(Related(other["role"], frames(other)) for other in details["related"])
    return Finding(kind, severity, message, kernel, count, frames(details), related, details, text)


@cache
def _filter_command() -> list[str]:
    settings = Path(os.environ["WARPCHECK_JOURNAL"], "settings").read_bytes()
    return list(json.loads(settings)["filter_command"])


def _is_hidden(finding: Finding) -> bool:
    """Asks the command, which alone reads suppressions."""
    if not _filter_command():
        return False
    with tempfile.TemporaryDirectory() as folder:
        given, kept = Path(folder, "given.json"), Path(folder, "kept.json")
        given.write_text(json.dumps({"format": 1, "findings": [finding.details]}))
        subprocess.run([*_filter_command(), "--json", kept, given], capture_output=True, check=False)
        return not json.loads(kept.read_bytes())["findings"]


class Scope:
    """While one is open, the command holds this process's findings back, and the innermost scope must settle them."""

    _open: list["Scope"] = []  # noqa: RUF012

    def __init__(self) -> None:
        self._taken: dict[int, Finding] = {}
        if self._open:
            self._open[-1]._collect()
        library().warpcheck_begin_scope()
        self._open.append(self)

    def _collect(self) -> None:
        for record in json.loads(library().warpcheck_take_findings()):
            finding = _finding_of(record["finding"], record["text"])
            if _is_hidden(finding):
                settle(record["ticket"], stands=True)
            else:
                self._taken[record["ticket"]] = finding

    def close(self) -> dict[int, Finding]:
        """Lets the device's work end, and gives the findings by their tickets."""
        self._collect()
        self._open.remove(self)
        library().warpcheck_end_scope()
        return self._taken


def settle(ticket: int, *, stands: bool, test: str = "") -> None:
    """A finding that stands goes into the run's report. The command does not print one that a test has shown."""
    library().warpcheck_settle(ticket, stands, test.encode(errors="replace"))


@contextmanager
def capture() -> Iterator[list[Finding]]:
    """Gives a list that has the block's findings once the block has ended.

    They are then the caller's to judge, and the run no longer counts them. A refusal always counts, and so does all
    that a block found if it ends in an exception.
    """
    findings: list[Finding] = []
    scope = Scope()
    has_raised = True
    try:
        yield findings
        has_raised = False
    finally:
        for ticket, finding in scope.close().items():
            findings.append(finding)
            stands = has_raised or finding.kind == "unsupported"
            if stands and Scope._open:
                Scope._open[-1]._taken[ticket] = finding
            else:
                settle(ticket, stands=stands)
