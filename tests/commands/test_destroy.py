"""`weft destroy` removes all of a store, and nothing else."""
import contextlib
import itertools
import os
import shutil
import tarfile

import pytest

from harness.hosts import Hosts
from harness.tree import SOURCE
from harness.waiting import wait_until
from outcomes import assert_nothing_is_left, killed_at, open_for_writing, refusal, snapshot

PAYLOAD = b"payload" * 400000


def filled(cluster):
    (cluster.up().mount / "file").write_bytes(PAYLOAD)
    return cluster


def tree(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*"))


def destroy(cluster):
    return cluster.run("weft", "destroy", "--yes", cluster.store).stderr


def test_destroy_asks_and_goes_on_only_after_a_yes(new_cluster):
    cluster = filled(new_cluster(targets=2))
    before = cluster.processes()
    assert "give --yes" in refusal(cluster, "weft", "destroy", "store")
    for answer in ["\n", "n\n", "yesterday\n"]:
        assert "nothing was removed" in refusal(cluster, "weft", "destroy", "store", input=answer)
    assert cluster.processes() == before and (cluster.mount / "file").read_bytes() == PAYLOAD

    asked = cluster.run("weft", "destroy", "mount", input=" Yes\r\n").stderr
    assert f"Remove the store {cluster.store}, " in asked
    assert_nothing_is_left(cluster)
    assert tree(cluster.path) == ["mount"]


def test_destroy_removes_what_crashes_and_repairs_have_left(new_cluster):
    cluster = filled(new_cluster(targets=2))
    cluster.kill_daemon(0)
    cluster.down()
    (cluster.store / "targets/1/metadata/CURRENT").write_text("damaged")
    cluster.fsck("-y", "--replace", 1)
    assert (cluster.store / "targets/1/set-aside").exists()
    cluster.up().kill_processes()
    assert destroy(cluster) == ""
    assert cluster.mounts() == [] and tree(cluster.path) == ["mount"]


def test_destroy_removes_a_store_of_the_first_release_or_one_never_started(sandbox):
    with tarfile.open(SOURCE / "tests/faults/format-1.tar.xz") as archive:
        archive.extractall(sandbox.path / "old")
    [settings] = sandbox.path.rglob("weft.conf")
    sandbox.run("mkfs.weft", "new", "--data", "data")
    for store in [settings.parent, sandbox.path / "new"]:
        assert sandbox.run("weft", "destroy", "-y", store).stderr == "" and not store.exists()


def test_destroy_keeps_and_names_what_is_not_the_stores(new_cluster):
    cluster = filled(new_cluster(targets=1))
    cluster.down()
    outside = cluster.path / "outside"
    outside.mkdir()
    for name in ["target-0.log", "0", "CURRENT", "0" * 16]:
        (outside / name).write_text("mine")
    before = snapshot(outside)
    foreign = ["notes", "key.backup", "run/notes", "addresses/notes", "targets/notes",
               "targets/0/notes", "targets/0/metadata/notes", "targets/0/objects/notes"]
    for name in foreign:
        (cluster.store / name).write_text("mine")
    shutil.rmtree(cluster.store / "logs")
    links = ["link", "logs", "targets/0/objects/" + "f" * 12]
    for name in links:
        (cluster.store / name).symlink_to(outside)
    (cluster.store / "run/weft-start.old").mkdir()
    (cluster.store / "run/weft-start.old/link").symlink_to(outside)
    cluster.run("mount", "--mkdir", "--bind", outside, "store/replaced")

    said = destroy(cluster)

    assert f"kept {cluster.store}, " in said and "'notes'" in said and "'replaced'" in said
    cluster.run("umount", "store/replaced")
    folders = ["run", "addresses", "replaced", "targets", "targets/0", "targets/0/metadata",
               "targets/0/objects"]
    assert tree(cluster.store) == sorted(foreign + links + folders)
    assert snapshot(outside) == before


def test_destroy_empties_a_linked_or_mounted_target_only_if_it_is_the_stores(new_cluster):
    cluster, other = new_cluster(targets=2).make(), filled(new_cluster(targets=2))
    disk = cluster.path / "disk"
    disk.mkdir()
    cluster.run("mount", "--mkdir", "-t", "tmpfs", "none", "store/targets/1")
    (cluster.store / "targets/0").symlink_to(disk)
    destroy(filled(cluster))
    assert tree(disk) == [] and tree(cluster.store) == ["targets", "targets/1"]

    other.down()
    before = snapshot(other.store)
    for name, link in [("a", "targets"), ("b", "targets/0")]:
        cluster.run("mkfs.weft", name, "-n", 2)
        (cluster.path / name / link).parent.mkdir(exist_ok=True)
        (cluster.path / name / link).symlink_to(other.store / link)
        assert "'targets'" in cluster.run("weft", "destroy", "-y", name).stderr
    assert snapshot(other.store) == before


def test_destroy_spares_another_stores_target_in_the_place_of_its_own(new_cluster):
    cluster, other = filled(new_cluster(targets=1)), filled(new_cluster(targets=1))
    cluster.down()
    other.down()
    shutil.rmtree(cluster.store / "targets/0")
    target = shutil.copytree(other.store / "targets/0", cluster.store / "targets/0")
    before = snapshot(target)
    assert "'targets'" in destroy(cluster)
    assert snapshot(target) == before


def test_destroying_a_backup_does_not_stop_the_original(new_cluster):
    cluster = filled(new_cluster(targets=1))
    cluster.down()
    cluster.run("cp", "-a", "store", "backup")
    cluster.up()
    assert "another copy of" in refusal(cluster, "weft", "destroy", "-y", "backup")
    assert cluster.is_healthy()

    cluster.down()
    cluster.run("weft", "destroy", "-y", "backup")
    assert (cluster.up().mount / "file").read_bytes() == PAYLOAD


def test_destroy_removes_nothing_if_down_fails(new_cluster):
    cluster = filled(new_cluster(targets=1))
    with open_for_writing(cluster, "mount/open") as write:
        write("not yet closed")
        cluster.mount_process().kill()
        assert "nothing was removed" in refusal(cluster, "weft", "destroy", "-y", "store")
    assert (cluster.up().mount / "file").read_bytes() == PAYLOAD


def test_destroy_finishes_the_stage_out_first_and_removes_nothing_until_it_can(new_cluster):
    cluster = new_cluster(targets=1).up()
    cluster.run("mount", "--mkdir", "-t", "tmpfs", "-o", "size=1M", "none", "home")
    (cluster.mount / "results").mkdir()
    cluster.run("weft", "stage-out", "mount/results", "home/results")
    (cluster.mount / "results/file").write_bytes(PAYLOAD)
    for _ in ["running", "down"]:
        assert "nothing was removed" in refusal(cluster, "weft", "destroy", "-y", "store")

    cluster.run("mount", "-o", "remount,size=16M", "home")
    destroy(cluster.up())
    assert (cluster.path / "home/results/file").read_bytes() == PAYLOAD
    assert not cluster.store.exists()


def test_destroy_refuses_settings_that_would_leave_the_targets_behind(new_cluster):
    cluster = new_cluster(targets=1, options=["--data", "data"]).up()
    cluster.down()
    file = cluster.store / "weft.conf"
    file.write_text(file.read_text().replace(f"{cluster.path}/data", f"{cluster.path}/other"))
    assert f'data = "{cluster.path}/data"' in refusal(cluster, "weft", "destroy", "-y", "store")
    assert file.exists()


def test_destroy_refuses_a_folder_that_is_no_store(sandbox):
    (sandbox.path / "key").write_text("mine")
    assert "is not a Weft store" in refusal(sandbox, "weft", "destroy", "-y", ".")
    assert tree(sandbox.path) == ["key"]


def test_destroy_finishes_after_it_was_killed_at_any_step(new_cluster):
    cluster = filled(new_cluster(targets=1))
    cluster.down()
    original = cluster.store.rename(cluster.path / "original")
    for count in itertools.count(1):
        shutil.copytree(original, cluster.store, ignore=shutil.ignore_patterns("ballast"))
        if not killed_at(cluster, "unlinkat", count, "weft", "destroy", "-y", "store"):
            break
        if count == 5:
            assert "partly removed" in refusal(cluster, "weft", "up", "store")
        assert destroy(cluster) == "" and not cluster.store.exists()
    assert count > 20


@pytest.fixture
def hosts():
    with contextlib.closing(Hosts(3, user="nobody")) as made:
        yield made


def test_destroy_clears_every_host_and_spares_a_store_in_the_same_data_folder(hosts):
    hosts[0].run("weft", "up", "other", "--data", hosts.data, "--hosts", hosts.names())
    others = [set(host.disk.glob("weft-*")) for host in hosts]
    hosts.up()
    hosts[1].shell(f"head -c 6M /dev/urandom >{hosts.mount}/file")
    [kept] = set(hosts[2].disk.glob("weft-*")) - others[2]
    (kept / "notes").write_text("mine")

    said = hosts[0].run("weft", "destroy", "--yes", hosts.store).stderr

    assert said == (f"weft destroy: on node3: kept {hosts.data / kept.name}, since not all in it "
                    "is the store's: 'notes'\n")
    assert [set(host.disk.glob("weft-*")) - {kept} for host in hosts] == others
    assert os.listdir(kept) == ["notes"] and not hosts.store.exists()
    assert "4 of 4 targets up" in hosts[0].run("weft", "status", "other").stdout
    hosts[1].run("weft", "destroy", "--yes", "other")
    wait_until(lambda: hosts.leftovers() == [], "the last processes to exit")


def test_destroy_passes_over_a_dead_host_only_if_told_to(hosts):
    hosts.up(order=(1, 2))
    hosts.down()
    hosts[2].die()
    command = ["weft", "destroy", "--yes", hosts.store]
    before = tree(hosts[1].disk)
    said = refusal(hosts[0], *command)
    assert "host node3: " in said and "--skip-unreachable" in said
    assert tree(hosts[1].disk) == before

    assert f"where {hosts.data}/weft-" in hosts[0].run(*command, "--skip-unreachable").stderr
    assert [len(list(host.disk.glob("weft-*"))) for host in hosts] == [0, 0, 1]
    assert not hosts.store.exists()


def test_destroy_finds_a_store_that_ran_on_another_host_alone(hosts):
    hosts[1].run("weft", "up", hosts.store, "--data", hosts.data, "-n", 1)
    hosts[1].run("weft", "down", hosts.store)
    hosts[0].run("weft", "destroy", "--yes", hosts.store)
    assert list(hosts[1].disk.glob("weft-*")) == [] and not hosts.store.exists()


def test_destroy_clears_the_hosts_of_a_first_start_that_failed(hosts):
    hosts[0].run("mkfs.weft", hosts.store, "--data", hosts.data, "-n", 3)
    hosts[0].shell("mkdir -m 555 store/formatted")
    assert "formatted" in refusal(hosts[0], "weft", "up", hosts.store, "--hosts", hosts.names())
    assert all(list(host.disk.glob("weft-*/*/instance")) for host in hosts)

    hosts[0].run("weft", "destroy", "--yes", hosts.store)
    assert [list(host.disk.glob("weft-*")) for host in hosts] == [[]] * 3


def test_destroy_clears_the_nodes_of_a_slurm_job(slurm):
    job = slurm.submit("""
        weft up store $TMPDIR/mount --data $TMPDIR/data && cp /bin/sh $TMPDIR/mount &&
        weft destroy --yes store""", "--nodes=3")
    job.wait_for("Removed the store")
    assert [os.listdir(host.disk / "data") for host in slurm] == [[]] * 3
    assert not (slurm.home / "store").exists()
