"""Report files are written whole, and never over anything else."""
import json
import os
import resource
import shutil
import subprocess

import pytest
from harness import HERE, OPTIMISED, WARPCHECK, build, check, command

OPTIONS = ["--json", "--sarif", "--html", "--coverage", "--log-file", "--write-suppressions"]
SOURCE = HERE / "programs/branches.cu"


@pytest.fixture
def program():
    return build(SOURCE, *OPTIMISED)


@pytest.mark.parametrize("option", OPTIONS)
def test_a_forgotten_file_name_loses_nothing(program, tmp_path, option):
    (tmp_path / "package.json").write_text('{"name": "app"}')
    for original in (SOURCE, program, tmp_path / "package.json"):
        kept = shutil.copy(original, tmp_path / "kept")
        done = command(option, kept, "true")
        assert done.returncode == 125 and f"{option} would replace" in done.stderr
        assert kept.read_bytes() == original.read_bytes()


@pytest.mark.parametrize("option", OPTIONS)
def test_an_earlier_report_is_replaced(program, tmp_path, option):
    report = tmp_path / "a répört"
    command(option, report, program, "faulty")
    first = report.read_bytes()
    assert command(option, report, program).returncode == 0
    assert first != report.read_bytes() != b"" and list(tmp_path.iterdir()) == [report]


def test_a_link_and_its_permissions_stay(tmp_path):
    (tmp_path / "real").touch(mode=0o600)
    (tmp_path / "link").symlink_to("real")
    command("--json", tmp_path / "link", "true")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    assert json.loads((tmp_path / "real").read_text())["complete"]


def test_standard_output_takes_a_report():
    assert json.loads(command("--json", "/dev/stdout", "true").stdout)["findings"] == []


def test_two_reports_cannot_share_a_file(tmp_path):
    assert "two options would write" in command("--json", "a", "--html", "./a", "true", cwd=tmp_path).stderr


def test_a_closed_pipe(program, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([WARPCHECK, "--json", tmp_path / "a", program, "faulty"], stderr=writing)
    assert done.returncode == 1 and len(json.loads((tmp_path / "a").read_text())["findings"]) == 2


@pytest.mark.parametrize("option", OPTIONS)
def test_a_full_disk_under_a_report(program, option):
    done = command(option, "/dev/full", program)
    assert done.returncode == 125 and "cannot write /dev/full: No space left on device" in done.stderr


def limit_files_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_report_that_does_not_fit_leaves_the_earlier_one(tmp_path):
    command("--sarif", tmp_path / "a", "true")
    earlier = (tmp_path / "a").read_text()
    assert command("--sarif", tmp_path / "a", "true", preexec_fn=limit_files_to(1000)).returncode == 125
    assert (tmp_path / "a").read_text() == earlier and len(list(tmp_path.iterdir())) == 1


def test_a_full_disk_under_the_journal(program):
    done = command("sh", "-c", 'trap "" XFSZ; "$0" faulty', program, preexec_fn=limit_files_to(600))
    assert done.returncode == 125 and "findings were lost" in done.stderr


def test_an_empty_temporary_folder_name():
    assert check("true", env=os.environ | {"TMPDIR": ""}).status == 0


def test_a_mistyped_path_is_no_refusal():
    run = check("./absent")
    assert (run.status, run.findings, run.is_complete) == (125, [], False) and "unsupported" not in run.stderr


def merged(tmp_path, option, stack):
    finding = {"kind": "trap", "severity": "error", "message": "m", "kernel": "", "count": 1, "stack": stack, "related": []}
    (tmp_path / "in.json").write_text(json.dumps({"format": 1, "findings": [finding]}))
    command("merge", option, "out", "in.json", cwd=tmp_path, errors="replace")
    return (tmp_path / "out").read_text(encoding="utf-8")


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8", "utf-8-sig"])
def test_source_in_html(tmp_path, encoding):
    (tmp_path / "a.cu").write_text("trap();  // déjà vu\r\n", encoding=encoding)
    assert "1  trap();  // déjà vu</mark>" in merged(tmp_path, "--html", [{"file": "a.cu", "line": 1, "function": "k"}])


def test_every_sarif_result_has_a_location(tmp_path):
    [result] = json.loads(merged(tmp_path, "--sarif", []))["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "in.json"
