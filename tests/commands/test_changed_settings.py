"""A setting that the targets contradict is refused and named, and works again once put back."""
import contextlib
import re
import shutil
import subprocess

import pytest

from harness.data import noise
from harness.library import Client
from harness.programs import MPIRUN
from outcomes import assert_nothing_is_left, refusal, snapshot

PAYLOAD = noise(100_000)


def value_of(store, key):
    return re.search(rf"^{key} = (.*)", (store / "weft.conf").read_text(), re.M)[1]


@contextlib.contextmanager
def changed(store, key, value):
    """Yields the line that was there."""
    file = store / "weft.conf"
    text, line = file.read_text(), f"{key} = {value_of(store, key)}"
    file.write_text(text.replace(line, f"{key} = {value}"))
    yield line
    file.write_text(text)


def filled(new_cluster, apart=False):
    cluster = new_cluster(options=["--stripe-size", "4K", *(["--data", "disk"] if apart else [])])
    (cluster.up().mount / "file").write_bytes(PAYLOAD)
    return cluster


def stored(cluster):
    """What is in every file of the store and its targets, but for the logs and the process list."""
    return {name: facts[4] for name, facts in snapshot(cluster.path).items()
            if isinstance(facts[4], str) and not re.match("store/(logs|run)/", name)}


def assert_refused_and_unchanged(cluster, line):
    before = stored(cluster)
    for status, *command in [(1, "weft", "up"), (8, "fsck.weft", "-y"),
                             (8, "fsck.weft", "-y", "--replace", "0,1,2"),
                             (1, *MPIRUN, "-n", 2, "weftd")]:
        assert line in refusal(cluster, *command, cluster.store, status=status)
    assert_nothing_is_left(cluster)
    assert stored(cluster) == before


def assert_whole(cluster):
    assert (cluster.up().mount / "file").read_bytes() == PAYLOAD
    assert cluster.fsck().problems == []


@pytest.mark.parametrize("apart", [False, True], ids=["in the store", "with --data"])
@pytest.mark.parametrize("key", ["targets", "id", "data"])
def test_a_changed_setting_is_refused_with_the_targets_value(new_cluster, key, apart):
    cluster = filled(new_cluster, apart)
    cluster.down()
    values = {"targets": [3, 5], "id": ["0" * 32, value_of(cluster.store, "id")[:16] + "0" * 16],
              "data": [cluster.path / "elsewhere", *([""] if apart else [])]}

    for value in values[key]:
        with changed(cluster.store, key, value) as line:
            assert_refused_and_unchanged(cluster, line)

    assert_whole(cluster)


@pytest.mark.parametrize("key, value", [("id", "0" * 32), ("data", "")])
def test_replacing_every_target_does_not_get_past_a_changed_setting(new_cluster, key, value):
    cluster = filled(new_cluster, apart=True)
    cluster.down()
    with changed(cluster.store, key, value):
        said = refusal(cluster, "fsck.weft", "-y", "--replace", "0,1,2,3", "store", status=8)
    assert f"'{key} = " in said
    assert_whole(cluster)


def test_harmless_settings_may_change_and_targets_may_move(new_cluster):
    cluster = filled(new_cluster, apart=True)
    cluster.down()
    (cluster.path / "disk").rename(cluster.path / "moved")
    with contextlib.ExitStack() as stack:
        for key, value in [("data", cluster.path / "moved"), ("stripe_size", "8K"),
                           ("stripe_count", 2), ("lease_seconds", 9)]:
            stack.enter_context(changed(cluster.store, key, value))
        assert_whole(cluster)


def test_the_first_start_fixes_the_number_even_if_it_starts_only_some(new_cluster):
    cluster = new_cluster(targets=2).make(targets=4)
    with cluster.start("weftd", "store", "--only", "0,1", stdout=subprocess.PIPE) as rank:
        assert "serving 2 of the 4 targets" in rank.stdout.readline()
        cluster.down()
    for count in [1, 3, 5]:
        with changed(cluster.store, "targets", count) as line:
            assert line in refusal(cluster, "weft", "up", "store")
    assert cluster.up().is_healthy()


def test_a_first_start_that_made_no_target_fixes_nothing(new_cluster):
    cluster = new_cluster().make()
    (cluster.store / "targets/3.lock").mkdir(parents=True)
    refusal(cluster, "weft", "up", "store")
    (cluster.store / "targets/3.lock").rmdir()
    with changed(cluster.store, "targets", 3):
        cluster.up().down()
    assert "targets = 3" in refusal(cluster, "weft", "up", "store")


@pytest.mark.parametrize("key, value, advice", [
    ("targets", 3, "targets = 4"), ("targets", 5, "targets = 4"), ("id", "0" * 32, "the id")])
def test_running_daemons_serve_no_client_that_contradicts_them(new_cluster, key, value, advice):
    cluster = filled(new_cluster)
    copy = shutil.copytree(cluster.store, cluster.path / "copy",
                           ignore=shutil.ignore_patterns("targets", "run", "formatted"))
    (cluster.path / "second").mkdir()

    for store in (cluster.store, copy):
        with changed(store, key, value):
            assert advice in refusal(cluster, "mount.weft", store, "second")
            with pytest.raises(OSError) as caught, Client(store, timeout_ms=200) as client:
                client.stat("/file")
            assert advice in caught.value.strerror
    with changed(cluster.store, key, value) as line:
        assert line in refusal(cluster, "weft", "up", "store")
    if key == "targets":
        with changed(copy, key, value):
            assert advice in refusal(cluster, "fsck.weft", "-y", copy, status=8)

    assert_whole(cluster)


def test_fsck_drops_nothing_if_only_the_files_tell_of_more_targets(new_cluster):
    cluster = filled(new_cluster)
    cluster.down()
    (cluster.store / "formatted/3").unlink()
    with changed(cluster.store, "targets", 3) as line:
        assert line in refusal(cluster, "fsck.weft", "-y", "store", status=8)
    assert_whole(cluster)
