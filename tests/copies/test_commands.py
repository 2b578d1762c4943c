"""The commands make, start, show, check and remove a store with copies."""
import contextlib
import json
import shutil
from pathlib import Path

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness.data import noise
from harness.etcd import Etcd, free_port
from harness.hosts import Hosts
from harness.maps import Register
from harness.waiting import wait_until

SSH = ["--launcher", "ssh"]  # which starts soonest
TWO_COPIES = ["--copies", 2, *SSH]
ONE_HOST = "copies protect against the loss of a daemon or of a folder; not of the host"


@pytest.fixture
def hosts():
    with contextlib.closing(Hosts(3, user="nobody", manner="ssh")) as made:
        yield made


def refusal(runner, *command, status=1):
    result = runner.run(*command, check=False)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr


def status(runner, store):
    return json.loads(runner.run("weft", "status", store, "--json", check=False).stdout)


def await_health(runner, store, health):
    return wait_until(lambda: (found := status(runner, store))["health"] == health and found,
                      f"the store to be {health}")


def copy_of(server, role):
    [copy] = [copy for copy in server["copies"] if copy["role"] == role]
    return copy


def metrics(cluster):
    text = cluster.run("weft", "status", cluster.store, "--prometheus", check=False).stdout
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def write(host, store, name, text):
    host.shell(f"echo {text} >{name}; weft cp {name} weft:/; rm {name}", env={"WEFT_STORE": store})


def read(host, store, name):
    """Empty if it cannot be read."""
    return host.shell(f"weft cp weft:/{name} . >&2 && cat {name}", check=False,
                      env={"WEFT_STORE": store}).stdout.strip()


def assert_nothing_runs(hosts):
    wait_until(lambda: hosts.leftovers() == [], "the last processes to exit", timeout=5)


@pytest.mark.parametrize("command", [["mkfs.weft"], ["weft", "up", *SSH]], ids=["mkfs", "up"])
def test_a_store_that_cannot_have_its_copies_is_not_made(sandbox, command):
    for flags, exit_status, words in [
        (["--copies", 4], 2, "--copies: "),
        (["--etcd", "127.0.0.1:1"], 2, "--etcd needs --copies"),
        (["--rebuild-after", 5], 2, "--rebuild-after needs --copies"),
        (["--copies", 3, "--hosts", "a,b"], 1, "3 copies need 3 hosts, and there are 2"),
        (["--copies", 2, "--etcd", f"127.0.0.1:{free_port()}"], 1, "nothing was made"),
    ]:
        assert words in refusal(sandbox, *command, "store", *flags, status=exit_status)
        assert list(sandbox.path.iterdir()) == []


def test_mkfs_places_the_copies_on_hosts_by_their_own_names(sandbox):
    make = ["mkfs.weft", "store", "--hosts"]
    assert "needs --copies" in refusal(sandbox, *make, "a,b", status=2)
    assert "uname -n" in refusal(sandbox, *make, "a,127.0.0.2", "--copies", 2)

    assert sandbox.run(*make, "a,me@b,c,d,e", "--copies", 2).stderr == ""

    maps = Register(sandbox.path / "store").maps()
    assert [map.hosts[0] for map in maps] == list("abcde")
    servers = status(sandbox, "store")["servers"]
    assert [server["needed_hosts"] for server in servers] == [[host] for host in "abcde"]


def test_a_store_with_copies_requires_a_feature_that_earlier_releases_refuse_by_name(new_cluster):
    """They treat every feature as this one treats one that it lacks."""
    cluster = new_cluster(options=["--copies", 2]).make()
    settings = cluster.store / "weft.conf"
    assert "\nversion = 1\nrequired_features = copies\n" in settings.read_text()

    settings.write_text(settings.read_text().replace("copies", "mirrors"))

    assert "needs the feature 'mirrors'" in refusal(cluster, "weft", "status", cluster.store)


def test_a_store_without_copies_shows_one_for_each_target(cluster):
    found = status(cluster, cluster.store)

    assert (found["health"], found["wanted_copies"]) == ("ok", 1)
    for server in found["servers"]:
        assert server["copies"] == [{
            **{key: server[key] for key in ("host", "path", "pid")}, "role": "primary",
            "state": "current", "rebuilt_bytes": None, "progress": None}]


def test_copies_on_one_host_from_up_to_destroy(new_cluster):
    cluster = new_cluster(targets=2, options=TWO_COPIES)
    up = ["weft", "up", cluster.store, cluster.mount]
    assert ONE_HOST in cluster.run(*up, *cluster.options).stderr

    found = status(cluster, cluster.store)
    assert found["health"] == "ok"
    for server in found["servers"]:
        assert [copy["state"] for copy in server["copies"]] == ["current"] * 2
        assert all(copy_of(server, "primary")[key] == server[key] for key in ("pid", "path"))
        secondary = copy_of(server, "secondary")
        assert psutil.Process(secondary["pid"]).name() == "weftd"
        assert Path(secondary["path"], "metadata").is_dir()
    text = cluster.run("weft", "status", cluster.store).stdout
    assert text.count(" 2 of 2  ") == 2 and "Health: ok" in text
    assert cluster.run("weft", "top", cluster.store, "-n", 1, "-d", 0.1).stdout.count("2/2") == 2
    assert [each.value for each in metrics(cluster) if each.name == "weft_current_copies"] == [2, 2]

    assert cluster.run(*up, *cluster.options).stderr == ""
    for flag, value in ("--copies", 3), ("--rebuild-after", 1), ("--etcd", "127.0.0.1:1"):
        assert f"made with another {flag}" in refusal(cluster, *up, flag, value)

    assert cluster.run("weft", "destroy", "-y", cluster.store).stderr == ""
    assert not cluster.store.exists() and cluster.mounts() == []
    wait_until(lambda: cluster.processes() == [], "the last processes to exit", timeout=5)


def test_a_rebuild_shows_how_far_it_has_come(new_cluster):
    cluster = new_cluster(targets=1, options=TWO_COPIES).up()
    (cluster.mount / "file").write_bytes(noise(16 << 20))
    folder = copy_of(cluster.status()[0], "secondary")["path"]
    cluster.down()
    shutil.rmtree(folder)

    with cluster.pausing_at("copy-part-shipped") as await_pause:
        assert "degraded" in cluster.run("weft", "up", cluster.store).stderr
        await_pause()
        copy = copy_of(cluster.status()[0], "secondary")
        percent = f"{int(100 * copy['progress'])}%"
        assert copy["state"] == "rebuilding" and copy["rebuilt_bytes"] < 16 << 20
        assert f"(rebuilding, {percent})" in cluster.run("weft", "status", cluster.store).stdout
        frame = cluster.run("weft", "top", cluster.store, "-n", 1, "-d", 0.1).stdout
        assert "degraded, rebuilding 1 copy" in frame and f"1/2 {percent}" in frame
        assert [each.value for each in metrics(cluster) if each.name == "weft_copy_rebuilt_ratio"
                ] == [pytest.approx(copy["progress"], abs=0.001)]
        assert cluster.fsck("--scrub").copies["uncompared_targets"] == [0]
    assert await_health(cluster, cluster.store, "ok")["servers"][0]["counters"]["bytes_shipped"] > 0


def test_a_dead_host_is_left_out_and_started_again_when_it_returns(hosts):
    first, second, third = hosts
    hosts.up("-n", 3, *TWO_COPIES)
    third.die()

    assert "going on without 1 host" in (said := first.run("weft", "up", hosts.store).stderr)
    assert "host node3" in said and "degraded: 2 targets" in said
    result = first.run("weft", "status", hosts.store)
    assert "Health: degraded" in result.stdout and result.stdout.count("node3 (down)") == 2

    hosts.revive(third)
    second.run("weft", "up", hosts.store, hosts.mount)
    await_health(first, hosts.store, "ok")

    second.die()
    assert "node2 was passed over" in hosts.down().stderr
    hosts.revive(second)
    first.run("weft", "destroy", "-y", hosts.store)
    assert_nothing_runs(hosts)
    assert [path for host in hosts for path in host.disk.glob("weft-*")] == []
    assert not hosts.store.exists()


def test_down_on_any_host_leaves_nothing_on_those_that_answer(hosts):
    first, second, third = hosts
    first.run("weft", "up", hosts.store, "--hosts", hosts.names(), "-n", 1, *TWO_COPIES)
    assert second.run("weft", "down", hosts.store).stderr == ""
    assert_nothing_runs(hosts)

    first.run("weft", "up", hosts.store)
    hosts.silence(third)
    assert "node3 was passed over" in second.run("weft", "down", hosts.store, "--wait", 1).stderr
    wait_until(lambda: set(hosts.leftovers()) <= set(third.processes()), "the others to end", 5)


def test_a_first_start_needs_only_as_many_hosts_as_copies(hosts):
    hosts[2].die()
    refused = hosts.up("-n", 2, *TWO_COPIES, order=(0, 2), check=False)
    assert refused.returncode == 1 and "a new store needs 2" in refused.stderr

    assert "going on without 1 host" in hosts.up().stderr

    assert status(hosts[0], hosts.store)["health"] == "ok"
    assert (hosts.store / "hosts").read_text().split() == ["node1", "node2", "node3"]


def test_an_old_copy_is_served_only_once_fsck_is_told_to(hosts):
    first, second, _ = hosts
    store = hosts.store
    first.run("weft", "up", store, "--data", hosts.data, "--hosts", hosts.names(), "-n", 1,
              *TWO_COPIES)
    write(first, store, "early", "one")
    second.die()
    write(first, store, "late", "two")
    first.die()
    hosts.revive(second)

    assert "target 0 needs node1" in refusal(second, "weft", "up", store)
    found = status(second, store)
    assert found["health"] == "unavailable" and found["servers"][0]["needed_hosts"] == ["node1"]
    assert [(copy["host"], copy["state"]) for copy in found["servers"][0]["copies"]] == [
        ("node1", "down"), ("node2", "down")]
    assert "current copy on node1" in second.run("weft", "status", store, check=False).stdout
    use = ["fsck.weft", store, "--use-old-copy"]
    assert "needs -y" in refusal(second, *use, 0, status=16)
    assert "It has one on node2" in refusal(second, *use, "0@node3", "-y", status=8)

    result = second.run(*use, 0, "-y", "--scrub", check=False)

    assert result.returncode in (0, 1) and "old copy on node2" in result.stderr
    hosts.revive(first)
    second.run("weft", "up", store)
    await_health(second, store, "ok")
    assert (read(first, store, "early"), read(first, store, "late")) == ("one", "")


def test_a_target_is_replaced_only_if_all_its_copies_are_lost(new_cluster):
    cluster = new_cluster(targets=2, options=TWO_COPIES).up()
    (cluster.mount / "file").write_bytes(noise(4 << 20))
    folders = [copy["path"] for copy in cluster.status()[1]["copies"]]
    cluster.down()
    assert "can be served" in cluster.fsck("-y", "--replace", 1).stderr

    for folder in folders:
        shutil.rmtree(folder)
    report = cluster.fsck("-y", "--replace", 1, "--wait", 1)

    assert [(lost["path"], lost["bytes"]) for lost in report.lost] == [("/file", 2 << 20)]
    assert not (cluster.store / "replaced").exists()
    assert Register(cluster.store).read(1).generation == 1
    cluster.up()
    await_health(cluster, cluster.store, "ok")
    assert cluster.fsck().problems == []


def test_a_scrub_mends_each_copy_from_the_other(new_cluster):
    cluster = new_cluster(targets=1, options=TWO_COPIES).up()
    data = noise(1 << 20)
    (cluster.mount / "file").write_bytes(data)
    pattern = f"objects/*/{(cluster.mount / 'file').stat().st_ino:016x}"
    objects = [next(Path(copy["path"]).glob(pattern)) for copy in cluster.status()[0]["copies"]]
    cluster.down()
    for index, path in enumerate(objects):
        with open(path, "r+b") as file:
            file.seek(index << 19)
            file.write(b"damage")

    report = cluster.fsck("--scrub")

    assert (report.status, report.problems) == (0, [])
    assert report.copies["compared"] == 1 and report.copies["uncompared_targets"] == []
    assert report.copies["mended_in_primaries"] == 1 and report.copies["mended_in_secondaries"] > 0
    assert [path.read_bytes() for path in objects] == [data, data]
    assert "mended 0 records or blocks there, and 0 bad" in cluster.run(
        "fsck.weft", "-n", "--scrub", cluster.store).stdout


def test_hosts_that_share_no_directory_are_started_one_by_one(hosts):
    first, second, _ = hosts
    store = hosts.data / "store"
    with contextlib.closing(Etcd(hosts[2], "10.77.0.3")) as etcd:
        first.run("mkfs.weft", store, "-n", 2, "--copies", 2, "--etcd", etcd.url,
                  "--hosts", "node1,node2")
        first.run("cp", "-a", store, "copy")
        second.run("cp", "-a", "copy", store)

        assert "target 1 needs node2" in refusal(first, "weft", "up", store, *SSH)
        second.run("weft", "up", store, *SSH)

        assert status(second, store)["health"] == "ok"
        await_health(first, store, "ok")
        for verb, *words in ["add", "--hosts", "node3"], ["add", "--copies", 3], ["drain", "node2"]:
            assert "node2 has its own" in refusal(first, "weft", verb, store, *words)
        first.run("weft", "down", store)
        wait_until(lambda: hosts.leftovers() == [psutil.Process(etcd.process.pid)],
                   "all but etcd to exit", timeout=5)
        assert first.run("weft", "destroy", "-y", store).stderr == ""
        assert etcd.keys() == [] and list(second.disk.glob("store/targets/*")) == []


def test_status_does_without_the_register(new_cluster):
    with contextlib.closing(Etcd()) as etcd:
        cluster = new_cluster(targets=1, options=[*TWO_COPIES, "--etcd", etcd.url]).up()
        etcd.kill()

        assert status(cluster, cluster.store)["health"] == "ok"
        cluster.down()
        found = status(cluster, cluster.store)
        assert found["health"] == "unavailable" and found["servers"][0]["needed_hosts"] is None
        assert "etcd" in found["register_error"]
        assert "nothing was removed" in refusal(cluster, "weft", "destroy", "-y", cluster.store)
