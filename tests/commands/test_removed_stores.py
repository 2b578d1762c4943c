"""A store's processes end when its folder is removed, and only then."""
import contextlib
import shutil

from harness.hosts import Hosts
from harness.interposer import Interposer
from harness.waiting import wait_until
from outcomes import open_for_writing


def test_everything_ends_on_every_host_when_the_store_is_removed():
    with contextlib.closing(Hosts(2, user="nobody")) as hosts:
        hosts.up()
        hosts[1].shell("mkdir extra; mount.weft store extra; weft stage-out extra results")
        hosts[1].shell("weft stage-out --wait store")
        with open_for_writing(hosts[1], hosts.mount / "open") as write:
            write("text")
            shutil.rmtree(hosts.store)
            wait_until(lambda: [host.weft_mounts() for host in hosts] == [[], []], "the unmounts")
        wait_until(lambda: hosts.leftovers() == [], "the last processes to exit")
        assert not hosts.store.exists()


def test_a_new_store_takes_the_place_of_one_that_another_host_removed(new_cluster, sandbox):
    interposer = Interposer(sandbox.path)
    cluster = new_cluster(targets=2, env=interposer.env).up()
    (cluster.mount / "old").touch()
    old = set(cluster.processes())
    shutil.rmtree(cluster.store)
    with interposer.failing("descriptors"):
        (cluster.up().mount / "new").touch()
        wait_until(lambda: not old & set(cluster.processes()), "the old processes to end")
    assert cluster.is_healthy() and [path.name for path in cluster.mount.iterdir()] == ["new"]


@contextlib.contextmanager
def moved(path):
    path.rename(path.with_suffix(".away"))
    yield
    path.with_suffix(".away").rename(path)


@contextlib.contextmanager
def covered(cluster):
    cluster.run("mount", "-t", "tmpfs", "none", cluster.store)
    yield
    cluster.run("umount", cluster.store)


def test_nothing_ends_for_a_store_that_is_only_out_of_reach(new_cluster, sandbox):
    interposer = Interposer(sandbox.path)
    clusters = [new_cluster(targets=1).up() for _ in range(3)]
    clusters.append(new_cluster(targets=1, env=interposer.env).up())
    before = [cluster.processes() for cluster in clusters]
    with (moved(clusters[0].store), moved(clusters[1].store / "weft.conf"), covered(clusters[2]),
          interposer.failing("looks")):
        # Two ranks and a mount each look in two places. Three misses would end them.
        wait_until(lambda: interposer.count("failed-looks") >= 3 * 2 * 4, "four looks")
    assert [cluster.processes() for cluster in clusters] == before
    assert all(cluster.is_healthy() for cluster in clusters)
