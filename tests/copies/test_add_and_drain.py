"""A running store gains hosts and copies, and moves off hosts, while work goes on."""
import contextlib
import os

import pytest
from resizing import (MIB, assert_needs_no_repair, fill_disk, hosts_in_use, hosts_with_folders,
                      new_file, start_on, weft)
from work import Work, outlast

from harness.cluster import home_target, targets_of
from harness.data import noise
from harness.etcd import Etcd


def test_a_store_with_one_copy_grows_and_then_moves_under_work(new_site):
    site = start_on(new_site(4), (0, 1), 2)
    old, work = new_file(site, "old"), Work(site)

    with work.spell(site[2:]) as workers:
        assert "4 targets with 1 copy, on 4 hosts" in weft(
            site, "add", "--hosts", site.names(2, 3)).stdout
        assert sorted(targets_of(new_file(site, "new"))) == [0, 1, 2, 3]
        assert sorted(targets_of(old)) == [0, 1]
        assert "required_features =\n" in (site.store / "weft.conf").read_text()
        outlast(workers)

        assert "4 of 4 targets done" in weft(site, "drain", "node1", "node2").stderr
        assert hosts_with_folders(site) == hosts_in_use(site) == {"node3", "node4"}
        site.cut_power(site[0], site[1])
        site.absent.update(site[:2])

    directories = [old.with_name(f"directory-{number}") for number in range(16)]
    for directory in directories:
        directory.mkdir()
    assert set(map(home_target, directories)) == {0, 1, 2, 3}
    weft(site, "down", "--wait", 1, check=False)
    weft(site, "up", site.mount)
    assert old.read_bytes() == old.with_name("new").read_bytes() == noise(MIB)
    assert_needs_no_repair(site)


def test_a_store_gains_a_copy_and_a_host_under_work_and_then_survives_a_loss(new_site):
    site = start_on(new_site(3), (0, 1), 2)
    work = Work(site)

    with work.spell(site[1:]) as workers:
        weft(site, "add", "--copies", 2)
        assert site.report()["health"] == "ok" and len(site.copies(state="current")) == 4
        weft(site, "add", "--hosts", "node3")
        assert sorted(targets_of(new_file(site, "new"))) == [0, 1, 2]
        assert len({copy.host for copy in site.copies(target=2, state="current")}) == 2
        with site.dead(site[0]):
            outlast(workers)
        site.await_health("ok")

    site.assert_copies_are_equal()


def test_a_store_on_one_host_grows_onto_the_new_host_only_and_stages_out(new_site):
    site = new_site(2)
    for command in ["link add aside type veth peer name aside2", "link set aside up",
                    "link set aside2 up", "address add 10.1.0.2/24 dev aside"]:
        site[1].run("ip", *command.split())
    start_on(site, (0,), 1)
    (site[0].sees(site.mount) / "out").mkdir()
    stage_out = "weft", "stage-out", site.mount / "out", site.home / "out"
    site.command(*stage_out)
    site.command("weft", "stage-out", "--cancel", site.store)

    weft(site, "add", site.mount, "--hosts", site.names(), "-n", 3)
    new_file(site, "out/f")
    site.command(*stage_out)
    site.command("weft", "stage-out", "--wait", site.store)

    assert [copy.host for copy in site.copies()] == ["node1", "node2", "node2", "node2"]
    assert (site.home / "out/f").read_bytes() == noise(MIB)
    assert "copier" not in site.logs()


def test_down_and_destroy_clear_drained_hosts_and_do_without_one_that_is_off(new_site):
    site = new_site(4).up(targets=2)
    site[2].die()

    weft(site, "drain", "node3", "node4")
    assert hosts_in_use(site) == {"node1", "node2"}
    weft(site, "down")

    assert not site[3].weft_mounts()
    assert weft(site, "down").stderr == ""
    assert "node3" in hosts_with_folders(site)
    site.revive(site[2])
    site[3].die()
    assert weft(site, "destroy", "-y").stderr == ""
    assert hosts_with_folders(site) == set()


def test_a_store_with_its_maps_in_etcd_gains_a_host_and_moves_off_another(new_site):
    site = new_site(3)
    with contextlib.closing(Etcd(site[1], "10.77.0.2")) as etcd:
        start_on(site, (0, 1), 1, "--copies", 2, "--etcd", etcd.url)
        old = new_file(site, "old")

        weft(site, "add", "--hosts", "node3")
        assert sorted(targets_of(new_file(site, "new"))) == [0, 1]
        weft(site, "drain", "node1")

        assert hosts_with_folders(site) == hosts_in_use(site) == {"node2", "node3"}
        assert old.read_bytes() == noise(MIB)
        site.assert_copies_are_equal()


def test_what_cannot_be_done_is_refused_before_anything_changes(new_site):
    site = start_on(new_site(3), (0, 1), 2)
    new_file(site, "f", 16)
    fill_disk(site, site[1], 40)
    site[2].shell(f"cp -a {site.store} {site.data}; mount --bind {site.data}/store {site.store}")
    settings = (site.store / "weft.conf").read_text()

    for words, cause in [
            (["drain", "node1"], "node2 is too full"), (["add", "--copies", 2], "no host has room"),
            (["drain", "node1", "node2"], "1 copy needs 1 host"),
            (["add", "--copies", 3], "3 copies need 3 hosts"),
            (["drain", "node9"], "is no host of this store; those are: node"),
            (["drain", "node[1-2]"], "as 'scontrol show hostnames' does\n"),
            (["add", "--hosts", "node[3-4]"], "as 'scontrol show hostnames' does\n"),
            (["drain", "node1", 2], "write each name in full"),
            (["add", "--hosts", "node3,4"], "write each name in full"),
            (["add", "--hosts", "node3"], "1 host does not share"),
            (["add", "--hosts", "node9"], "1 host cannot be used")]:
        result = weft(site, *words, check=False)
        assert result.returncode == 1 and cause in result.stderr

    assert (site.store / "weft.conf").read_text() == settings
    assert not {"map", "growing", "drained"} & set(os.listdir(site.store))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["unix", "windows"])
def test_raising_the_copies_keeps_the_rest_of_the_settings(new_cluster, line_end):
    cluster = new_cluster(targets=1).make()
    file = cluster.store / "weft.conf"
    lines = [*file.read_text().splitlines(), "# mine", "[feature.other]", "copies = 9"]
    file.write_bytes(line_end.join(lines).encode())

    cluster.up().run("weft", "add", cluster.store, "--copies", 2)

    assert set(lines) ^ set(file.read_text().splitlines()) == {
        "required_features =", "required_features = copies", "copies = 2"}
    assert "can only rise" in cluster.run("weft", "add", cluster.store, "--copies", 1,
                                          check=False).stderr
    assert "'weft up' with --interface" in cluster.run(
        "weft", "add", cluster.store, "--hosts", "other", "--launcher", "ssh", check=False,
        env={"WEFT_SSH": "/bin/false"}).stderr


def test_holes_need_no_room_on_the_host_that_a_target_moves_to(new_site):
    site = start_on(new_site(2), (0, 1), 2)
    path = new_file(site, "sparse")
    with open(path, "r+b") as file:
        file.seek(16 << 30)
        file.write(noise(MIB))

    assert "GiB left" not in weft(site, "drain", "node1").stderr

    assert hosts_in_use(site) == {"node2"}
    assert 2 * MIB <= site.report()["bytes_allocated"] < 3 * MIB
    with open(path, "rb") as file:
        assert os.pread(file.fileno(), MIB, 16 << 30) == noise(MIB)
