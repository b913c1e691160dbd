"""Reports show the values behind a fault, and lead with the user's own code."""
import json
import subprocess

import pytest
from harness import DEBUG, NVCC, OPTIMISED, build, check, command

VARIABLES = "programs/variables.cu"


def test_variables_of_an_index_come_from_every_frame():
    [error] = check(build(VARIABLES, *DEBUG), "index").errors
    assert set(error["variables"].split(", ")) == {"offset = 289", "start = 287", "column = 2", "row = 7", "stride = 41"}
    assert error["arguments"] == "matrix = <289 elements>, stride = 41, out = <289 elements>"


def test_variables_of_a_condition():
    run = check(build(VARIABLES, *DEBUG), "condition")
    assert "in that thread: half = 1.5, limit = 1.25\n" in run.stderr and "-G would" not in run.stderr


@pytest.mark.parametrize("flags, arguments", [
    (OPTIMISED, "matrix = <289 elements>, stride = 41, out = <289 elements>"),
    (("-arch=compute_80",), "<289 elements>, 41, <289 elements>")])
def test_arguments_with_less_information(flags, arguments):
    run = check(build(VARIABLES, *flags), "index")
    assert run.errors[0]["arguments"] == arguments and "variables" not in run.errors[0]
    assert "-G would show the variables" in run.stderr or "to see source lines" in run.stderr


LIBRARY = """\
template <class T> __device__ void put(T* to) { to[threadIdx.x] = 1; }
template <class T> __device__ void fill(T* to) { put(to); }
template <class T> __global__ void fill_kernel(T* to) { fill(to); }
template <class T> void launch_fill(T* to) { fill_kernel<<<1, 8>>>(to); }
"""
APPLICATION = """\
#include "third_party/fill.cuh"
__global__ void own_kernel(int* to) { fill(to); }
int main() {
  int* to = nullptr;
  cudaMalloc(&to, 4);
  own_kernel<<<1, 8>>>(to);
  launch_fill(to);
}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "third_party").mkdir()
    (folder / "third_party/fill.cuh").write_text(LIBRARY)
    (folder / "app.cu").write_text(APPLICATION)
    subprocess.run([NVCC, *OPTIMISED, "app.cu", "-o", "app"], cwd=folder, check=True)
    return folder


def test_text_leads_with_the_users_line(project):
    in_kernel, at_launch, _ = check("./app", cwd=project).stderr.split("\n\n")
    assert "  --> app.cu:2 in own_kernel<<<1, 8>>>\n   2 | __global__ void own_kernel" in in_kernel
    assert "  which leads to third_party/fill.cuh:1 in put<int>, through 1 more call\n" in in_kernel
    assert "  --> app.cu:7 in main\n" in at_launch and "through 2 more calls\n  kernel fill_kernel<int>" in at_launch


def test_sarif_and_annotations_lead_with_it_too(project, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    done = command("--sarif", "report.sarif", "./app", cwd=project)
    results = json.loads((project / "report.sarif").read_text())["runs"][0]["results"]
    places = [result["locations"][0]["physicalLocation"] for result in results]
    assert [(place["artifactLocation"]["uri"], place["region"]["startLine"]) for place in places] == [
        ("app.cu", 2), ("app.cu", 7)]
    assert "::error file=app.cu,line=2," in done.stderr and "::error file=app.cu,line=7," in done.stderr


def test_full_stacks_and_json_keep_every_frame(project):
    run = check("--full-stacks", "./app", cwd=project)
    assert "  --> third_party/fill.cuh:1 in put<int>" in run.stderr and "called from third_party/fill.cuh:2" in run.stderr
    assert [frame["line"] for frame in check("./app", cwd=project).errors[0]["stack"]] == [1, 2, 2]
