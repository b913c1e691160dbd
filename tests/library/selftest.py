"""`warpcheck selftest`, as a user runs it. Usage: selftest.py WARPCHECK DEVICE_PATTERN [TEST_CLASS...]"""

import os
import re
import subprocess
import sys
import tempfile
import unittest

WARPCHECK, DEVICE, *CLASSES = sys.argv[1:]


def selftest(*options: str, device: str = DEVICE, **variables: str) -> subprocess.CompletedProcess[str]:
    command = [WARPCHECK, "selftest", "--device", device, *options]
    return subprocess.run(command, capture_output=True, text=True, check=False, env=os.environ | variables)


def table(output: str) -> dict[str, str]:
    return dict(re.findall(r"^  ([a-z-]+) {2,}(\d+|skipped: .*)$", output, re.MULTILINE))


def failing(output: str) -> set[str]:
    return {category for category, count in table(output).items() if count.isdigit() and count != "0"}


class Device(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.clean = selftest()
        cls.supported = {category for category, count in table(cls.clean.stdout).items() if count.isdigit()}

    def test_a_sound_device_passes_and_shows_what_it_skipped(self) -> None:
        self.assertEqual(self.clean.returncode, 0, self.clean.stdout + self.clean.stderr)
        self.assertIn("warpcheck: 1 of 1 device passed", self.clean.stdout)
        skipped = table(self.clean.stdout).keys() - self.supported
        only_opencl = {"work-dimension", "work-offset", "enqueued-local-size"}
        self.assertEqual(skipped, {"picked-group-size"} | (set() if "OpenCL" in self.clean.stdout else only_opencl))
        self.assertIn("some with remainder groups" if "Intel" in DEVICE else "remainder groups skipped", self.clean.stdout)

    def test_every_fault_at_once_is_counted_and_ten_are_shown(self) -> None:
        faults = self.supported - {"build"} | ({"picked-group-size"} if "OpenCL" in self.clean.stdout else set())
        done = selftest("--strict", "--inject", ",".join(faults))
        self.assertEqual((done.returncode, failing(done.stdout)), (1, faults), done.stdout)
        self.assertEqual(done.stdout.count("\n  while running "), 10)

    def test_a_failed_build_skips_the_rest(self) -> None:
        done = selftest("--inject", "build")
        self.assertEqual((done.returncode, failing(done.stdout)), (1, {"build"}), done.stdout)
        self.assertEqual(table(done.stdout)["local-id"], "skipped: the build failed")


class EachFault(unittest.TestCase):
    def test_it_fails_its_own_category_and_no_other(self) -> None:
        clean = selftest("--strict")
        self.assertEqual(clean.returncode, 0, clean.stdout)
        categories = [category for category, count in table(clean.stdout).items() if count == "0"]
        self.assertGreaterEqual(len(categories), 12)
        for category in categories:
            with self.subTest(category):
                done = selftest("--strict", "--inject", category)
                self.assertEqual((done.returncode, failing(done.stdout)), (1, {category}), done.stdout)


class Command(unittest.TestCase):
    def test_a_device_that_takes_too_long_fails(self) -> None:
        done = selftest("--timeout", "0.000001")
        self.assertEqual(done.returncode, 1)
        self.assertIn("FAILED: it did not finish", done.stdout)

    def test_a_missing_driver_is_skipped(self) -> None:
        with tempfile.TemporaryDirectory() as empty:
            done = selftest(device="OpenCL|" + DEVICE, OCL_ICD_VENDORS=empty)
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertIn("OpenCL\n  skipped: no OpenCL driver", done.stdout)

    def test_mistakes_are_refused(self) -> None:
        for options, words in [(["--inject", "typo"], "local-barrier"), (["--timeout", "0"], "--timeout"), (["./app"], "./app")]:
            with self.subTest(options):
                done = selftest(*options)
                self.assertEqual(done.returncode, 125)
                self.assertIn(words, done.stderr)
        self.assertIn("none matches abacus", selftest(device="abacus").stderr)
        self.assertIn("is no regular expression", selftest(device="(").stderr)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *CLASSES])
