"""What users stored or typed with a release keeps working. The files in released/ come from commit 00bf8f4."""
import json
import shutil

import pytest
from harness import HERE, OPTIMISED, build, check, command

RELEASED = HERE / "released"
USES = [line for line in (RELEASED / "options.txt").read_text().splitlines() if not line.startswith("#")]


def test_a_stored_report_opens_whole(tmp_path):
    stored = json.loads((RELEASED / "report.json").read_text())
    done = command("merge", "--json", tmp_path / "again.json", RELEASED / "report.json")
    assert done.returncode == 1 and "8 errors and 2 warnings in 4 launches\n" in done.stderr
    assert json.loads((tmp_path / "again.json").read_text()) == stored | {"complete": True}


def test_stored_suppressions_hide_the_stored_report():
    done = command("merge", "--suppressions", RELEASED / "suppressions.toml", RELEASED / "report.json")
    entries = (RELEASED / "suppressions.toml").read_text().count("[[suppress]]")
    assert (done.returncode, done.stderr.count(" hid ")) == (0, entries) and "10 suppressed" in done.stderr


def test_stored_suppressions_hide_the_same_faults_today():
    run = check("--leak-check", "--suppressions", RELEASED / "suppressions.toml", build("released/faults.cu", *OPTIMISED))
    assert (run.status, run.findings) == (0, []) and "is unused" not in run.stderr


@pytest.mark.parametrize("use", USES)
def test_every_option_is_accepted(use, tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    done = command(*use.split(), *(["true"] if use.startswith("-") else []), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
