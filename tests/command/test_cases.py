"""Runs each case in cases/, faulty and corrected, optimised and with -G.

These comments belong to the next case that ends after them, and speak of the line of code below them:

    // expect: KIND "text in the report"...    one error, whose stack has this line
    // warning: KIND "text in the report"...   one warning, likewise
    // twin warning: KIND "text"...            one warning that the corrected form gives
    // related: ROLE                           a line that an error gives in that role
    // advice: "text in the help"              advice of the faulty form, which its twin follows
    // options: --leak-check                   for the command

Any other error or warning fails the test. A case with no `expect` and no `warning` is a correct program, and
only its corrected form is run. A file may begin with `// nvcc: FLAGS`, and with `// builds: optimised` to leave
out -G. The two sides of a race may come in either order.
"""
import re
import shlex
from dataclasses import dataclass, field

import pytest
from harness import DEBUG, HERE, OPTIMISED, build, check, needs_libraries

SYMMETRIC = {"data-race", "stream-race", "barrier-divergence"}


@dataclass
class Case:
    source: object
    name: str = ""
    errors: list = field(default_factory=list)
    warnings: list = field(default_factory=list)
    twin_warnings: list = field(default_factory=list)
    related: list = field(default_factory=list)
    advice: list = field(default_factory=list)
    options: list = field(default_factory=list)


def cases_in(source):
    lines = source.read_text().splitlines()
    case = Case(source)
    for index, line in enumerate(lines):
        if marker := re.match(r"\s*// (expect|warning|twin warning|related|advice|options): (.*)", line):
            below = next(at + 1 for at in range(index, len(lines)) if not lines[at].lstrip().startswith("//"))
            findings = {"expect": case.errors, "warning": case.warnings, "twin warning": case.twin_warnings}
            if marker[1] in findings:
                kind, *texts = shlex.split(marker[2])
                findings[marker[1]].append((below, kind, texts))
            elif marker[1] == "related":
                case.related.append((below, marker[2]))
            elif marker[1] == "advice":
                case.advice += shlex.split(marker[2])
            else:
                case.options += shlex.split(marker[2])
        elif start := re.match(r"CASE\((\w+)\)", line):
            case.name = start[1]
        if case.name and not line.startswith(" ") and line.endswith("}"):
            yield case
            case = Case(source)


def variants():
    for source in sorted((HERE / "cases").glob("*.cu")):
        header = dict(re.findall(r"^// (nvcc|builds): (.*)", source.read_text(), re.M))
        for label, flags in {"optimised": OPTIMISED, "debug": DEBUG}.items():
            if label in header.get("builds", label):
                own = header.get("nvcc", "").split()
                # -gencode adds to -arch, where another -arch would replace it.
                shared = [flag for flag in flags if "-gencode" not in own or not flag.startswith("-arch")]
                for case in cases_in(source):
                    yield pytest.param(case, (*shared, *own), id=f"{source.stem}-{case.name}-{label}",
                                       marks=[needs_libraries] if re.search("-lcu(blas|fft)", header.get("nvcc", "")) else [])


def lines_of(finding, case, role=None):
    stacks = [other["stack"] for other in finding["related"] if role and other["role"].endswith(role)]
    if role is None:
        stacks = [finding["stack"]]
    if finding["kind"] in SYMMETRIC and role in (None, "conflicting access", "other barrier"):
        stacks = [finding["stack"], finding["related"][0]["stack"]]
    return {frame["line"] for stack in stacks for frame in stack if frame["file"].endswith(case.source.name)}


def kinds_of(markers):
    return sorted(kind for _, kind, _ in markers)


def assert_reported(markers, findings, case, run):
    for line, kind, texts in markers:
        assert any(line in lines_of(finding, case) for finding in findings if finding["kind"] == kind), run.stderr
        assert [text for text in texts if text not in run.stderr] == [], run.stderr


@pytest.mark.parametrize("case, flags", variants())
def test_case(case, flags):
    program = build(case.source, *flags)
    twin = check(*case.options, program, case.name, "fixed", warnings=kinds_of(case.twin_warnings))
    assert (twin.status, twin.kinds) == (0, []), twin.stderr
    assert_reported(case.twin_warnings, twin.warnings, case, twin)
    if not case.errors and not case.warnings:
        return
    run = check(*case.options, program, case.name, warnings=kinds_of(case.warnings))
    assert sorted(run.kinds) == kinds_of(case.errors) and (run.status == 1) == bool(case.errors), run.stderr
    assert_reported(case.errors, run.errors, case, run)
    assert_reported(case.warnings, run.warnings, case, run)
    for advice in case.advice:
        assert any(advice in finding.get("help", "") for finding in run.findings), run.stderr
    for line, role in case.related:
        assert any(line in lines_of(error, case, role) for error in run.errors), run.stderr
