"""`weft add` and `weft drain` are killed, or lose a host, and are run again."""
import contextlib
import itertools
import subprocess

import pytest
from resizing import (MIB, assert_needs_no_repair, copying_held_up, fill_disk, hosts_in_use,
                      new_file, start_on, weft)
from work import Work

from harness.cluster import targets_of
from harness.data import noise
from harness.waiting import wait_until


def begin(site, verb, *words):
    return site.present()[0].start("weft", verb, site.store, *words, stdout=subprocess.DEVNULL,
                                   stderr=subprocess.DEVNULL)


def kill_ever_later(site, verb, *words):
    """Until a run gets to its end. Any moment will do, so the times matter to no assertion."""
    for step in itertools.count():
        command = begin(site, verb, *words)
        with contextlib.suppress(subprocess.TimeoutExpired):
            assert command.wait(0.02 * 1.4 ** step) == 0
            return
        command.kill()
        command.wait()


def test_commands_that_are_killed_again_and_again_move_a_store_under_work(new_site):
    site = start_on(new_site(3), (0,), 2)

    with Work(site).spell(site[1:]):
        kill_ever_later(site, "add", "--hosts", site.names(1, 2), "-n", 2)
        kill_ever_later(site, "drain", "node1")
        kill_ever_later(site, "add", "--copies", 2)

    assert sorted((copy.target, copy.host) for copy in site.copies(state="current")) == [
        (target, host) for target in range(4) for host in ("node2", "node3")]
    site.assert_copies_are_equal()


def test_a_drain_that_is_killed_and_loses_a_host_is_finished_by_the_next(new_site):
    site = new_site(4).up(targets=4, rebuild_after=1)
    path = new_file(site, "f", 4)

    with copying_held_up(site) as await_copying:
        drain = site[3].start("weft", "drain", site.store, "node1", stderr=subprocess.DEVNULL)
        await_copying()
        drain.kill()
        victim = site.host_of(next(copy for copy in site.copies() if copy.state != "current"))
        victim.die()
        site.absent.add(victim)
    weft(site, "drain", "node1")

    assert hosts_in_use(site) == {host.name for host in site[1:] if host is not victim}
    assert (site.present()[-1].sees(site.mount) / path.name).read_bytes() == noise(4 * MIB)
    site.assert_copies_are_equal()


def fail_to_add(site, host, *words):
    """The store is left with a new target that has not started."""
    blocked = host.sees(site.disk) / next(site[0].sees(site.disk).glob("weft-*")).name
    blocked.touch()
    assert weft(site, "add", "--hosts", host.name, *words, check=False).returncode == 1
    blocked.unlink()


@pytest.mark.parametrize("copies", [1, 2])
def test_an_add_that_loses_its_host_is_finished_on_another(new_site, copies):
    site = start_on(new_site(4), (0, 1), 2, "--copies", copies)
    fail_to_add(site, site[2], "-n", 2)
    site[2].die()
    site.absent.add(site[2])

    assert sorted(targets_of(new_file(site, "meanwhile"))) == [0, 1]
    assert "finish that" in weft(site, "drain", "node1", check=False).stderr
    weft(site, "add", "--hosts", "node1,node4")
    weft(site, "add", "--hosts", "node4")

    assert [copy.host for copy in site.copies(role="primary")][2:] == ["node4", "node4"]
    assert set((site.store / "hosts").read_text().split()) == {"node1", "node2", "node4"}
    assert sorted(targets_of(new_file(site, "after"))) == [0, 1, 2, 3]
    assert_needs_no_repair(site)


def test_a_new_target_that_was_made_anew_is_not_served_by_its_first_host_too(new_site):
    site = start_on(new_site(3), (0,), 1)
    fail_to_add(site, site[1])
    rank = site[1].start("weftd", site.store, "--only", 1, stdout=subprocess.DEVNULL)
    wait_until(lambda: site.report()["health"] == "ok", "the new target")

    with site.hung(site[1]):
        weft(site, "up", "--hosts", "node1,node3")
        path = new_file(site, "f")

    assert rank.wait(30) == 0
    assert "node2" not in hosts_in_use(site) and path.read_bytes() == noise(MIB)
    assert_needs_no_repair(site)


def test_a_drain_that_has_lost_the_host_to_go_to_can_be_called_off(new_site):
    site = new_site(3).up(targets=1, rebuild_after=1)
    new_file(site, "f", 4)

    with copying_held_up(site) as await_copying:
        drain = begin(site, "drain", "node1")
        await_copying()
        drain.kill()
        site[2].die()
        site.absent.add(site[2])
    weft(site, "add", "--hosts", "node1")

    assert hosts_in_use(site) == {"node1", "node2"}
    assert "2 copies need 2 hosts" in weft(site, "drain", "node1", check=False).stderr


def test_a_drain_onto_a_spare_host_that_is_full_or_fills_up_names_it_and_is_undone(new_site):
    site = new_site(3).up(targets=1)
    path = new_file(site, "f", 32)

    def await_told_room(is_enough):
        record = site.store / "run/copies.node3"
        wait_until(lambda: (words := record.read_text().split())
                   and (int(words[1]) > 64 * MIB) == is_enough, "node3 to tell its room")

    filler = fill_disk(site, site[2], 40)
    await_told_room(False)
    said = weft(site, "drain", "node1", check=False).stderr
    assert "nothing was moved" in said and "node3 is too full" in said
    filler.unlink()
    await_told_room(True)

    with copying_held_up(site) as await_copying:
        drain = site[0].start("weft", "drain", site.store, "node1", stderr=subprocess.PIPE,
                              text=True)
        await_copying()
        assert "MiB left" in drain.stderr.readline()
        fill_disk(site, site[2], 28)
        said = drain.stderr.read()

    assert drain.wait() == 1 and "calling off" in said and "node3 is too full" in said
    assert site.report()["health"] == "ok" and hosts_in_use(site) == {"node1", "node2"}
    assert not any((site.store / "drained").iterdir())
    assert path.read_bytes() == new_file(site, "after", 32).read_bytes() == noise(32 * MIB)
