"""Checks what GoogleTest makes of gtest_test.cu. Usage: gtest_results.py PROGRAM [RUNNER...]"""

import os
import re
import subprocess
import sys
import tempfile
import unittest
import xml.etree.ElementTree as xml
from pathlib import Path

PROGRAM, *RUNNER = sys.argv[1:]
SOURCE = Path(__file__).with_name("gtest_test.cu")
KILLER = "Dying.KillsTheContext"
ALIVE = "--gtest_filter=-" + KILLER


def expectations() -> list[tuple[str, int, str]]:
    """For each mark: a pattern for the names of the tests, the line, and a pattern for the message."""
    found = []
    test = ""
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
        if start := re.match(r"\w*TEST\w*\((\w+), (\w+)", line):
            test = rf"\b{start[1]}(/\d)?\.{start[2]}(_Host|_Device)?\b"
        if mark := re.search(r"// expect(?: in (\S+))?: (.*)", line):
            is_inside_test = mark[1] and ("/" in mark[1])
            found.append((f"^(?=.*{test}).*{mark[1]}" if is_inside_test else mark[1] or test, number, mark[2]))
    return found


def run(*arguments: str, runner: list[str] = RUNNER, **settings: str) -> tuple[int, dict[str, xml.Element], str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.xml")
        command = [*runner, PROGRAM, f"--gtest_output=xml:{path}", *arguments]
        result = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)
        assert path.exists(), result.stdout + result.stderr
        cases = {f"{case.get('classname')}.{case.get('name')}": case for case in xml.parse(path).iter("testcase")}
    return result.returncode, cases, result.stdout


def failures_of(case: xml.Element) -> list[str]:
    return [failure.text or "" for failure in case.iter("failure")]


class Results(unittest.TestCase):
    def check(self, cases: dict[str, xml.Element]) -> None:
        for name, case in cases.items():
            with self.subTest(name):
                failures = failures_of(case)
                if name == KILLER:
                    self.assertIn("error[trap]", "".join(failures))
                    continue
                skips = name.startswith("Skipping") or ("Overrun" in name and not RUNNER)
                self.assertEqual(case.get("result"), "skipped" if skips else "completed")
                marks = [mark for mark in expectations() if re.search(mark[0], name) and not skips]
                places = [failure.splitlines()[0].rpartition("/")[2] for failure in failures]
                self.assertCountEqual(places, [f"{SOURCE.name}:{line}" for _, line, _ in marks], "\n".join(failures))
                for _, line, message in marks:
                    # The excerpt of the source has the mark in it.
                    text = re.sub(r"\n *\d+ \|.*", "", failures[places.index(f"{SOURCE.name}:{line}")])
                    self.assertRegex(text, "(?s)" + message)

    def test_each_test_fails_where_it_is_marked(self) -> None:
        status, cases, output = run(ALIVE)
        self.assertEqual(status, 1)
        self.check(cases)
        for tests, line, _ in expectations():
            self.assertTrue(any(re.search(tests, name) for name in cases), f"no test reaches line {line}")
        self.assertIn("reason 3", cases["Skipping.Body_Device"].find("skipped").text)
        self.assertEqual(output.count("[ RUN "), len(cases))

    def test_a_finding_is_printed_once(self) -> None:
        done = subprocess.run([*RUNNER, PROGRAM, ALIVE], capture_output=True, text=True, check=False)
        printed = re.findall(r"^error\[.*\n.*", done.stdout, re.M)
        self.assertTrue(printed)
        self.assertEqual([start for start in printed if start in done.stderr], [])

    def test_passing_tests_pass(self) -> None:
        status, cases, _ = run("--gtest_filter=Passing.*:Skipping.*")
        self.assertEqual((status, len(cases)), (0, 6))

    def test_shuffled_repeated_and_sharded(self) -> None:
        for shard in "01":
            flags = (ALIVE, "--gtest_shuffle", "--gtest_random_seed=5", "--gtest_repeat=2")
            self.check(run(*flags, GTEST_TOTAL_SHARDS="2", GTEST_SHARD_INDEX=shard)[1])

    def test_a_dead_context_fails_no_other_test(self) -> None:
        # The second round, which the XML file has, comes wholly after the context has died.
        chosen = "--gtest_filter=Dying.*:Buffers.*_Device:Failing.Block:Skipping.*_Device"
        status, cases, output = run(chosen, "--gtest_repeat=2")
        self.assertEqual((status, len(cases)), (1, 5))
        self.check(cases)
        self.assertEqual(output.count("[       OK ] Dying.KeepsWhatTheSuiteShares"), 2)

    def test_a_sweep_replays_its_smallest_case(self) -> None:
        output = run("--gtest_filter=Ordinary.Sweep")[2]
        replay = re.search(r"replay: WARPCHECK_REPLAY=(\S+) .*(--gtest_filter=\S+)", output)
        self.assertIn("in 1 of 1 case\n", run(replay[2], WARPCHECK_REPLAY=replay[1])[2])
        self.assertEqual(run(replay[2], WARPCHECK_REPLAY=replay[1].replace("size=1", "size=64"))[0], 0)

    def test_without_a_device(self) -> None:
        chosen = "--gtest_filter=Passing.*:Buffers.*:Ordinary.*:Dying.*"
        status, cases, _ = run(chosen, runner=[], CUDA_VISIBLE_DEVICES="")
        self.assertEqual(status, 0)
        ran = [name for name, case in cases.items() if case.get("result") == "completed"]
        self.assertEqual(ran, ["Passing.Assertions_Host", "Passing.HostKeepsEverything"])
        self.assertIn(f"warpcheck {PROGRAM} --gtest_filter=Passing.Block", cases["Passing.Block"].find("skipped").text)
        status, cases, _ = run(chosen, runner=[], CUDA_VISIBLE_DEVICES="", WARPCHECK_REQUIRE_DEVICE="1")
        self.assertEqual(status, 1)
        for name in ("Passing.Block", "Buffers.AreChecked", "Ordinary.Corrected"):
            self.assertIn("there is no device", failures_of(cases[name])[0])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
