"""Runs the programs of scenarios.cu. Usage: scenarios.py PROGRAM [RUNNER...]"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM, *RUNNER = sys.argv[1:]
CAUGHT = 3
FAILED_CHECK = "error[assertion]: `threadIdx.x < below` with `"


def run(scenario: list[str], options: list[str], settings: dict[str, str]) -> subprocess.CompletedProcess[str]:
    command = [*RUNNER, *(options if RUNNER else []), PROGRAM, *scenario]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)


class Scenarios(unittest.TestCase):
    def faulty(self, scenario: str, *statuses: int, **settings: str) -> subprocess.CompletedProcess[str]:
        """Checks the program's own status, and that the corrected twin is silent."""
        twin = run([scenario, "corrected"], ["--error-exitcode", "0"], settings)
        self.assertNotIn("error[", twin.stdout + twin.stderr)
        self.assertEqual(twin.returncode, 7 if scenario == "own_status" else 0)
        result = run([scenario], ["--error-exitcode", "0"], settings)
        self.assertIn(result.returncode, statuses, result.stderr)
        return result

    def test_uncollected_failures_are_printed_once_at_exit(self) -> None:
        for scenario in ("uncollected", "unseen", "exit_from_thread", "reset_before_exit", "_exit", "quick_exit"):
            with self.subTest(scenario):
                report = self.faulty(scenario, 1).stderr
                self.assertEqual(report.count("error["), 1, report)
                self.assertIn(FAILED_CHECK, report)
                self.assertIn("in check_threads", report)
                self.assertIn("and 2 more threads", report)

    def test_uncollected_failures_are_printed_at_abort(self) -> None:
        self.assertIn(FAILED_CHECK, self.faulty("abort", -signal.SIGABRT, 128 + signal.SIGABRT).stderr)

    def test_a_failing_status_of_the_program_stands(self) -> None:
        self.assertIn(FAILED_CHECK, self.faulty("own_status", 7).stderr)

    def test_host_failures_are_printed_at_exit(self) -> None:
        self.assertIn("`7 < limit` with `7 < 5`", self.faulty("host_only", 1).stderr)

    def test_throw_is_the_default(self) -> None:
        self.assertIn(FAILED_CHECK, self.faulty("collected", CAUGHT).stdout)

    def test_log(self) -> None:
        result = self.faulty("collected", 0, WARPCHECK_ON_FAILURE="log")
        self.assertEqual(result.stderr.count(FAILED_CHECK), 1)
        self.assertEqual(result.stdout, "went on\n")

    def test_abort(self) -> None:
        result = self.faulty("collected", -signal.SIGABRT, 128 + signal.SIGABRT, WARPCHECK_ON_FAILURE="abort")
        self.assertIn(FAILED_CHECK, result.stderr)

    def test_a_misspelled_setting_is_refused(self) -> None:
        result = run(["collected"], [], {"WARPCHECK_ON_FAILURE": "lgo"})
        self.assertEqual(result.returncode, 125)
        self.assertIn('WARPCHECK_ON_FAILURE is "lgo", but must be one of: throw, log, abort', result.stderr)

    def test_synchronous_launches(self) -> None:
        self.assertIn("went on", self.faulty("synchronous", 1).stdout)
        self.assertNotIn("went on", self.faulty("synchronous", CAUGHT, WARPCHECK_SYNC="1").stdout)

    def test_trap_on_failure(self) -> None:
        report = self.faulty("collected", CAUGHT, WARPCHECK_TRAP="1").stdout
        self.assertIn(FAILED_CHECK, report)
        self.assertIn("error[trap]", report)

    def test_the_first_launch_may_be_captured(self) -> None:
        self.assertIn("in check_threads<<<1, 8>>>", self.faulty("first_launch_in_capture", CAUGHT).stdout)

    def test_a_record_survives_a_trap_in_its_own_kernel(self) -> None:
        report = self.faulty("trap_after_check", CAUGHT).stdout
        self.assertIn(FAILED_CHECK, report)
        self.assertIn("error[trap]", report)

    def test_an_asynchronous_error_lists_the_launches_since_the_last_clean_wait(self) -> None:
        report = self.faulty("later_trap", CAUGHT).stdout
        self.assertIn(FAILED_CHECK, report)
        self.assertIn("error[trap]: `cudaDeviceSynchronize()` failed with cudaError", report)
        self.assertRegex(report, r"do_nothing<<<2, 1>>>, 2 times\n +trap_on_null<<<1, 1>>> at \S*scenarios.cu:\d+")
        self.assertNotIn("<<<7, 1>>>", report)

    def test_a_record_survives_an_illegal_access(self) -> None:
        # The CPU device reports the access and goes on, where a GPU ends the context.
        result = self.faulty("illegal_access", 1 if RUNNER else CAUGHT)
        self.assertIn(FAILED_CHECK, result.stdout + result.stderr)
        self.assertIn("error[invalid-address]", result.stdout + result.stderr)

    @unittest.skipIf(RUNNER, "only a GPU has a driver to start")
    def test_cuda_is_not_started_before_main(self) -> None:
        self.assertEqual(run(["no_cuda_call"], [], {}).returncode, 0)

    @unittest.skipUnless(RUNNER, "needs the warpcheck command")
    def test_a_failure_is_all_that_the_command_finds(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "report.json")
            result = run(["collected"], ["--json", str(path)], {"WARPCHECK_ON_FAILURE": "log"})
            findings = json.loads(path.read_text())["findings"]
        self.assertEqual(result.returncode, 1)
        self.assertEqual(
            [(found["kind"], found["kernel"], found["count"], found["expression"]) for found in findings],
            [("assertion", "check_threads", 3, "threadIdx.x < below")],
        )


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
