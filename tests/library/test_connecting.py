"""How a client finds its store, and what it says when it cannot."""
import errno
import os

import pytest

from harness.cluster import names_in
from harness.library import LOG_FUNCTION, Client, fails_with, weft


def test_a_store_is_found_by_its_mount_point_or_the_environment(cluster, directory, monkeypatch):
    monkeypatch.setenv("WEFT_STORE", str(cluster.store))

    for store in (cluster.mount, None):
        with Client(store) as client:
            assert client.stat(cluster.inside(directory)).inode == directory.stat().st_ino


def test_no_store_at_all_is_explained(monkeypatch):
    monkeypatch.delenv("WEFT_STORE", raising=False)

    with pytest.raises(OSError, match="WEFT_STORE"):
        Client(None)


def test_a_folder_that_is_not_a_store_is_named_and_left_alone(tmp_path):
    with pytest.raises(OSError, match="not a Weft store") as caught:
        Client(tmp_path)

    assert str(tmp_path) in caught.value.strerror
    assert names_in(tmp_path) == []


def test_a_wrong_key_is_refused_and_harms_nothing(cluster, new_cluster, directory, folder):
    """The impostor is a copy of the store's settings and addresses, with another store's key."""
    other = new_cluster().make()
    impostor = other.path / "impostor"
    other.run("rsync", "-a", "--exclude=/target*", f"{cluster.store}/", impostor)
    (impostor / "key").write_bytes((other.store / "key").read_bytes())

    with Client(impostor) as client, fails_with(errno.EACCES) as caught:
        weft.mkdir(client, f"{folder}/intruder", 0o755)

    assert "key" in caught.value.strerror
    assert names_in(directory) == [] and cluster.is_healthy()


def test_a_daemon_that_stays_away_is_named_at_the_time_out(new_cluster):
    cluster = new_cluster(targets=1).up()
    messages = []
    log = LOG_FUNCTION(lambda _, message: messages.append(os.fsdecode(message)))

    with Client(cluster.store, timeout_ms=1000, log=log) as client:
        with cluster.daemon_stopped(0), fails_with(errno.EIO) as caught:
            client.stat("/")

        assert "target 0" in caught.value.strerror
        assert any("target 0" in message for message in messages)
        assert client.list("/") == []
