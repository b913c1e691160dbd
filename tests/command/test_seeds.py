"""--seed varies the schedule, and with one worker it replays exactly."""
from harness import OPTIMISED, build, check


def schedule(seed):
    run = check("--threads", "1", "--seed", str(seed), build("programs/tickets.cu", *OPTIMISED))
    assert (run.status, sorted(map(int, run.stdout.split()))) == (0, list(range(64))), run.stderr
    return run.stdout


def test_each_seed_has_a_schedule_of_its_own_and_replays_it():
    schedules = [schedule(seed) for seed in range(5)]
    assert len(set(schedules)) == 5
    assert [schedule(seed) for seed in range(5)] == schedules


def test_schedules_find_what_the_first_order_hides():
    program = build("programs/first_block_wins.cu", *OPTIMISED)
    assert check("--threads", "1", program).status == 0
    run = check("--schedules", "2", program)
    assert (run.kinds, run.errors[0]["seed"]) == (["out-of-bounds"], 1) and "--seed 1 --threads 1" in run.stderr
    assert check("--seed", "1", "--threads", "1", program).kinds == ["out-of-bounds"]


def test_a_reversed_order_lets_blocks_wait_for_earlier_ones():
    # This card holds 256 blocks, which is fewer than the grid has.
    run = check("--schedules", "4", "--arch", "sm_87", build("programs/first_block_wins.cu", *OPTIMISED), "wait")
    assert (run.status, run.findings) == (0, [])
