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
