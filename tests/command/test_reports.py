"""Report formats, coverage, suppressions, selection, merging, and compute-sanitizer's options."""
import json
import os
import pty
import re
import subprocess
from html.parser import HTMLParser

import jsonschema
import pytest
from harness import OPTIMISED, ROOT, WARPCHECK, build, check, command

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "plm", "isolated", "-n", "4"]


@pytest.fixture
def program():
    return build("programs/branches.cu", *OPTIMISED)


def counts(run):
    return {error["kernel"]: error["count"] for error in run.errors}


def test_json_fits_its_schema_and_survives_merging(program, tmp_path):
    command("--json", tmp_path / "a.json", program, "faulty")
    report = json.loads((tmp_path / "a.json").read_text())
    jsonschema.validate(report, json.loads((ROOT / "docs/schema/report.schema.json").read_text()))
    assert report["findings"][0]["reach"]["elements"] == {"size": 2, "ranges": [[2, 2]]}
    assert command("merge", "--json", tmp_path / "b.json", tmp_path / "a.json").returncode == 1
    assert json.loads((tmp_path / "b.json").read_text()) == report


def test_sarif_and_annotations_are_relative_to_the_repository(program, tmp_path):
    done = command("--sarif", tmp_path / "report", program, "faulty", cwd=ROOT / "tests", env=os.environ | {"GITHUB_ACTIONS": "true"})
    location = json.loads((tmp_path / "report").read_text())["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    assert (location["artifactLocation"]["uri"], location["region"]["startLine"]) == ("tests/command/programs/branches.cu", 12)
    assert "\n::error file=tests/command/programs/branches.cu,line=12,title=warpcheck out-of-bounds::" in done.stderr


def test_users_text_stays_text_in_html(tmp_path):
    finding = {"kind": "trap", "severity": "error", "message": "<script>'\"&", "kernel": "k<img>", "count": 1,
               "stack": [], "related": [], "reach": {"<a>": {"size": 4, "ranges": [[1, 2]]}}}
    (tmp_path / "in.json").write_text(json.dumps({"format": 1, "findings": [finding]}))
    command("merge", "--html", tmp_path / "page", tmp_path / "in.json")
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed((tmp_path / "page").read_text())
    assert not tags & {"script", "img", "a"} and "rect" in tags and finding["message"] in "".join(texts)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_on_a_terminal(program, no_color):
    ours, theirs = pty.openpty()
    subprocess.run([WARPCHECK, program, "faulty"], stderr=theirs, env=os.environ | {"NO_COLOR": no_color, "TERM": "xterm"})
    text = os.read(ours, 65536)
    assert (b"\x1b[1;31merror" in text, b"\x1b]8;;file://" in text) == (not no_color, not no_color)


def test_coverage_sums_processes_and_lists_what_never_ran(program, tmp_path):
    check("--coverage", tmp_path / "device.info", "sh", "-c", '"$0"; "$0"', program)
    lines = (tmp_path / "device.info").read_text().splitlines()
    assert {"DA:5,128", "DA:6,20", "DA:10,0", "BRDA:5,0,0,108", "BRDA:5,0,1,20"} <= set(lines)
    assert [line for line in lines if line.startswith("SF:")] == [f"SF:{ROOT}/tests/command/programs/branches.cu"]
    subprocess.run(["genhtml", "-q", "--branch-coverage", "device.info"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("options, expected", [
    ([], {"first": 1, "second": 2}), (["--kernel-name", "^sec"], {"second": 2}),
    (["--kernel-name", "kns=first,kne=_Z6secondPii"], {"first": 1, "second": 2}),
    (["--kernel-name-exclude", "kns=first"], {"second": 2}), (["--launches-per-kernel", "2"], {"first": 1, "second": 1}),
    (["--launch-skip", "4", "--launch-count", "1"], {"second": 1})])
def test_selection_gives_no_false_findings(program, options, expected):
    assert counts(check(*options, program, "faulty")) == expected


def test_generated_suppressions_hide_a_run_and_unused_ones_are_named(program, tmp_path):
    file = tmp_path / "known.toml"
    check("--write-suppressions", file, program, "faulty")
    file.write_bytes(b"\xef\xbb\xbf" + (file.read_bytes() + b'\n[[suppress]]\nkind = "leak"\n').replace(b"\n", b"\r\n"))
    run = check("--suppressions", file, program, "faulty")
    assert (run.status, run.stderr.count("hid 1 finding"), run.stderr.count("is unused")) == (0, 2, 1)


@pytest.mark.parametrize("text", [
    '[[suppress]]\nkernel = "fir*"\nfile = "programs/*.cu"',
    "<ComputeSanitizerOutput><record><kind>Precise</kind><what><error>out of bounds</error></what><where>"
    "<func>fi.*</func><line>12</line></where><hostStack><frame><func>main</func></frame></hostStack></record>"
    "</ComputeSanitizerOutput>"])
def test_a_suppression_hides_only_what_it_names(program, tmp_path, text):
    (tmp_path / "known").write_text(text)
    assert counts(check("--suppressions", tmp_path / "known", program, "faulty")) == {"second": 2}


@pytest.mark.parametrize("text", ['[[suppress]]\nkind = "racy"', '[[suppress]]\nkernal = "k"', "[[suppress]]\nkind = ",
                                  "\n[[suppress]]", "<ComputeSanitizerOutput>\n<record></wrong>"])
def test_a_mistake_in_suppressions_has_its_line(tmp_path, text):
    (tmp_path / "known").write_text(text)
    run = check("--suppressions", tmp_path / "known", "true")
    assert run.status == 125 and "known:2: " in run.stderr


def test_a_line_of_compute_sanitizers(program, tmp_path):
    done = command("--tool", "memcheck", "--leak-check", "full", "--padding", "32", "--error-exitcode", "7", "--print-limit=1",
                   "--target-processes", "all", "--track-stream-ordered-races", "all", "--log-file", "%q{JOB}.%p.log",
                   program, "faulty", cwd=tmp_path, env=os.environ | {"JOB": "job"})
    [log] = tmp_path.iterdir()
    assert (done.returncode, done.stderr) == (7, "") and re.fullmatch(r"job\.\d+\.log", log.name)
    assert log.read_text().count("error[") == 1 and "3 errors in 6 launches; 2 not printed" in log.read_text()


def test_ranks_write_apart_and_merge(program, tmp_path):
    subprocess.run([*MPIRUN, WARPCHECK, "--error-exitcode", "0", "--json", "report.json", program, "faulty"], cwd=tmp_path,
                   capture_output=True, check=True)
    reports = sorted(tmp_path.iterdir())
    assert [report.name for report in reports] == [f"report.rank{rank}.json" for rank in range(4)]
    merged = command("merge", *reports)
    assert merged.stderr.count(f"ranks 0, 1, 2, 3 on {os.uname().nodename}") == 2 and "2 errors in 24 launches" in merged.stderr


def test_merge_refuses_what_is_no_report(tmp_path):
    for text in ("", "[1]", '{"format": 2, "findings": []}', "[" * 100_000):
        (tmp_path / "bad.json").write_text(text)
        done = command("merge", tmp_path / "bad.json")
        assert done.returncode == 125 and "bad.json" in done.stderr


def test_every_kind_is_explained():
    kinds = [line.split()[0] for line in command("explain").stdout.splitlines()]
    assert "data-race" in kinds and all("\n+ " in command("explain", kind).stdout for kind in kinds)
    assert command("explain", "typo").returncode == 125


def test_the_manual_has_every_option():
    options = set(re.findall(r"--[a-z-]+", command("--help").stdout)) - {"--help", "--version"}
    for page in ("command.md", "warpcheck.1"):
        assert options - set(re.findall(r"--[a-z-]+", (ROOT / "docs" / page).read_text().replace("\\-", "-"))) == set()
