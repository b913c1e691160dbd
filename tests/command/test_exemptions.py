"""Each race that is accepted on purpose has its reason, its code, its test and its line in the manual."""
import re

import pytest
from harness import HERE, OPTIMISED, ROOT, build, check

LIST = ROOT / "src/detect/race/exemptions.hpp"
ENTRIES = {name: comment for comment, name in re.findall(r"((?:^  //.*\n)*)^  (\w+),$", LIST.read_text(), re.M)}


def test_each_says_what_it_accepts_and_why():
    assert ENTRIES
    for name, comment in ENTRIES.items():
        assert re.findall(r"// (\w[\w ]*):", comment) == ["Accepts", "Reason", "Needed by"], name


def test_the_detectors_refer_to_each_by_name():
    code = "".join(path.read_text() for path in (ROOT / "src").rglob("*.?pp"))
    assert set(re.findall(r"Exemption::(\w+)", code)) == set(ENTRIES)


def test_each_has_a_case():
    """Those that need sm_90 are with the other cases for it."""
    def cases_in(*names):
        return re.findall(r"^CASE\((\w+)\)", "".join((HERE / f"cases/{name}.cu").read_text() for name in names), re.M)

    for_sm_90 = cases_in("wgmma", "clusters")
    assert cases_in("exemptions") == [name for name in ENTRIES if name not in for_sm_90]


def test_the_manual_lists_each():
    section = (ROOT / "docs/detectors.md").read_text().split("## Races accepted on purpose")[1].split("\n## ")[0]
    assert re.findall(r"^\| `(\w+)` \|", section, re.M) == list(ENTRIES)


@pytest.mark.parametrize("name", ["overwrite_after_flag", "guess_before_swap", "unread_shared_stores",
                                  "unread_global_stores", "neighbours_of_narrow_atomic", "copy_to_polled_flag",
                                  "communicating_kernels"])
def test_the_summary_counts_what_strict_reports(name):
    program = build(HERE / "cases/exemptions.cu", *OPTIMISED)
    lenient = check(program, name, "fixed")
    assert lenient.status == 0 and "; 1 race excused, which --strict reports" in lenient.stderr
    strict = check("--strict", program, name, "fixed")
    assert strict.status == 1 and set(strict.kinds) <= {"data-race", "stream-race"} and "excused" not in strict.stderr


def test_a_run_that_excuses_nothing_does_not_mention_it():
    run = check(build(HERE / "cases/exemptions.cu", *OPTIMISED), "exited_threads", "fixed")
    assert run.stderr.endswith("warpcheck: no errors in 1 launch\n")
