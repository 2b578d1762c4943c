"""One host after another is lost and comes back, under work that checks all it does.

WEFT_SOAK_FAULTS sets the number of faults, and WEFT_SEED the choices: an odd one has two copies,
and an even one three. Run with -s for the figures. A stall is the longest round of any job, which
is a few calls.
"""
import random
import time

import pytest
from work import Work, outlast

from harness.soak import FAULTS, SEED

KINDS = ["dead", "cut_off", "hung", "powerless"] * 2 + [
    "muted", "emptied", "daemons_killed", "disk_failed"]
MOMENT_SECONDS_MAX = 4.5  # so that it may end just as the others give it up


def for_a_moment(site, workers, chance):
    time.sleep(chance.uniform(0, MOMENT_SECONDS_MAX))


def until_work_goes_on(site, workers, chance):
    outlast(workers)


def until_it_is_replaced(site, workers, chance):
    outlast(workers)
    site.await_health("ok")


@pytest.mark.timeout(120 + 60 * FAULTS)
def test_clients_see_no_error_and_lose_nothing_while_hosts_come_and_go(new_site):
    site = new_site(4).up(targets=4, copies=3 - SEED % 2, rebuild_after=3)
    work, chance, stalls = Work(site, SEED), random.Random(SEED), []

    for number in range(1, FAULTS + 1):
        victim = site.host_of(chance.choice(site.copies(state="current")))
        kind = chance.choice(KINDS)
        last = chance.choice([for_a_moment, until_work_goes_on, until_it_is_replaced])
        print(f"\n{time.strftime('%T')} fault {number}: {victim.name} {kind} {last.__name__}",
              end="", flush=True)
        with work.spell(chance.sample([host for host in site if host is not victim], 2)) as workers:
            site.await_health("ok")
            time.sleep(chance.uniform(0, 0.3))
            with getattr(site, kind)(victim):
                last(site, workers, chance)
            outlast(workers)
            site.await_health("ok")
        stalls.append(work.longest_round[0])
        print("; stalled for %.1f s (%s)" % work.longest_round, end="", flush=True)
        work.check([victim])
        site.await_health("ok")
        site.assert_copies_are_equal()

    print(f"\nseed {SEED}: {FAULTS} faults; longest stall {max(stalls):.1f} s; {dict(work.rounds)}")
