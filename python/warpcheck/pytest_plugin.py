"""`pytest --warpcheck`: runs the session under the command, and makes each test answer for its own findings."""

import os
import shlex
import sys
from collections.abc import Generator
from typing import Any

import pytest

from warpcheck import _device
from warpcheck.__main__ import run
from warpcheck.findings import Finding, Scope, settle

REPORTS = ("json", "sarif", "html")
RESTARTED = "WARPCHECK_STARTED_BY_PYTEST"


class FindingWarning(UserWarning):
    """A finding whose severity is only that of a warning."""


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("warpcheck")
    group.addoption("--warpcheck", action="store_true", help="run GPU kernels on warpcheck's checking CPU device")
    for report in REPORTS:
        group.addoption(f"--warpcheck-{report}", metavar="FILE", help=f"write the findings as {report.upper()}")
    group.addoption(
        "--warpcheck-options",
        metavar="OPTIONS",
        action="append",
        default=[],
        help="other options of the warpcheck command, as in --warpcheck-options='--arch sm_90'",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    chosen = early_config.known_args_namespace
    options = [word for text in chosen.warpcheck_options for word in shlex.split(text)]
    for report in REPORTS:
        if file := getattr(chosen, f"warpcheck_{report}"):
            options += [f"--{report}", file]
    if _device.is_active() and options and RESTARTED not in os.environ:
        raise pytest.UsageError("pytest is running under warpcheck already; give the options to that command")
    if _device.is_active() or not (chosen.warpcheck or options):
        return
    if list(early_config.invocation_params.args) != sys.argv[1:]:
        raise pytest.UsageError("--warpcheck cannot restart a program that calls pytest.main; run that under warpcheck")
    os.environ[RESTARTED] = "1"
    if capturing := early_config.pluginmanager.getplugin("capturemanager"):
        capturing.stop_global_capturing()
    run([*options, "--", sys.executable, *sys.orig_argv[1:]])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "warpcheck_skip(reason): skip this test under warpcheck")
    config.addinivalue_line("markers", "warpcheck_expect(*kinds): under warpcheck, this test must give these findings")
    if _device.is_active():
        config.pluginmanager.register(Checks(), "warpcheck-checks")
    elif config.option.warpcheck:
        raise pytest.UsageError("--warpcheck needs the plug-in to be loaded before conftest.py")


def _expected_kinds(item: pytest.Item) -> set[str]:
    return {kind for marker in item.iter_markers("warpcheck_expect") for kind in marker.args} - {"unsupported"}


class Checks:
    """Each phase of a test is a scope, and its report fails with what the scope found."""

    def __init__(self) -> None:
        self.findings: dict[int, Finding] = {}
        self.seen_kinds: set[str] = set()
        for package in ("_pytest", "pytest", "pluggy", "xdist", "execnet"):
            if file := getattr(sys.modules.get(package), "__file__", None):
                _device.fold_frames_under(os.path.dirname(file))
        _device.fold_frames_under(os.path.dirname(sys.executable))
        if "PYTEST_XDIST_WORKER" in os.environ:
            _device.library().warpcheck_fold_frames_under(b"<string>")  # A worker is started from a string.

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, config: pytest.Config) -> None:
        # On a busy machine, the frameworks take longer to unload than the 10 s after which a worker is killed.
        if session := config.pluginmanager.getplugin("dsession"):
            session.nodemanager.EXIT_TIMEOUT = 300

    def pytest_report_header(self) -> str:
        return f"warpcheck: kernels are checked on the {'GPU' if _device.is_on_gpu() else 'CPU device'}"

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if marker := item.get_closest_marker("warpcheck_skip"):
            reason = marker.args[0] if marker.args else marker.kwargs.get("reason", "not for warpcheck")
            item.add_marker(pytest.mark.skip(reason=reason))

    def _phase(self) -> Generator[None, None, None]:
        scope = Scope()
        yield
        _device.library().warpcheck_recover()
        self.findings = scope.close()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        self.seen_kinds = set()
        yield from self._phase()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        yield from self._phase()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self) -> Generator[None, None, None]:
        yield from self._phase()

    def _complaints(self, item: pytest.Item, report: pytest.TestReport) -> list[str]:
        expected = _expected_kinds(item)
        complaints = []
        shown = set()  # Each configuration of an autotuned kernel has findings of its own.
        findings, self.findings = self.findings, {}
        for ticket, finding in findings.items():
            self.seen_kinds.add(finding.kind)
            settle(ticket, stands=finding.kind not in expected, test=item.nodeid)
            fault = (finding.kind, finding.message, finding.stack)
            if finding.kind in expected or fault in shown:
                continue
            shown.add(fault)
            if finding.severity == "error":
                complaints.append(finding.text)
                continue
            try:
                item.warn(FindingWarning(finding.text))
            except FindingWarning:  # The user has made warnings errors.
                complaints.append(finding.text)
        if report.when == "call" and not report.skipped:
            complaints += [
                f"warpcheck: expected {kind}, and found none\n" for kind in sorted(expected - self.seen_kinds)
            ]
        return complaints

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if complaints := self._complaints(item, report):
            own_failure = [f"The test also failed by itself:\n\n{report.longreprtext}"] if report.failed else []
            report.longrepr = "\n".join(complaints + own_failure)
            report.outcome = "failed"
            vars(report).pop("wasxfail", None)
