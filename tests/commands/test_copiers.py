"""Copies that a store's hosts share: weft cp --all-hosts, and weft stage-out."""
import contextlib
import os
import random
import signal

import pytest

from harness.hosts import INTERFACE, Hosts
from harness.waiting import wait_until
from outcomes import refusal, snapshot

MIB = 1 << 20


@pytest.fixture(scope="module")
def _site():
    with contextlib.closing(Hosts(3, user="nobody")) as site:
        site.up("-n", 3)
        yield site


@pytest.fixture
def hosts(_site):
    """Three hosts with a store up, and `home/tree` to copy."""
    tree = _site.home / "tree"
    _site[0].shell("mkdir -p tree/deep; touch tree/large tree/sparse tree/deep/small "
                   "tree/deep/middling-0 tree/deep/middling-1 tree/deep/middling-2")
    generator = random.Random(2)
    (tree / "large").write_bytes(generator.randbytes(96 * MIB + 5))
    (tree / "deep/small").write_bytes(b"small")
    for file in tree.glob("deep/middling-*"):
        file.write_bytes(generator.randbytes(MIB + 1))
    with open(tree / "sparse", "r+b") as sparse:
        sparse.seek(40 * MIB)
        sparse.write(generator.randbytes(3 * MIB))
        sparse.truncate(80 * MIB)
    yield _site
    _site[0].run("weft", "stage-out", "--cancel", _site.store)
    _site[0].shell(f"rm -rf tree back {_site.mount}/tree {_site.data}/tree")


def copier_of(host):
    found = [each for each in host.processes() if each.cmdline()[1:2] == ["copier"]]
    return found[0] if found else None


@contextlib.contextmanager
def counting_io(hosts, counter):
    """Yields a list that afterwards has the bytes which the other hosts' copiers read or wrote."""
    def counts():
        return [getattr(copier.io_counters(), counter) if copier else 0
                for copier in map(copier_of, hosts[1:])]

    moved, before = [], counts()
    yield moved
    moved += [new - old for old, new in zip(before, counts())]


def copy(hosts, *operands):
    return hosts[0].run("weft", "cp", "--all-hosts", *operands)


def test_every_host_takes_a_share_in_and_out(hosts):
    with counting_io(hosts, "read_chars") as read:
        assert copy(hosts, "tree", hosts.mount).stderr == ""
    with counting_io(hosts, "write_chars") as written:
        assert copy(hosts, "--sync", "--verify", hosts.mount / "tree", "back").stderr == ""

    assert min(read) >= 2 * MIB and min(written) >= 2 * MIB
    assert snapshot(hosts.home / "back") == snapshot(hosts.home / "tree")
    assert (hosts.home / "back/sparse").stat().st_blocks * 512 < 8 * MIB


def bytes_sent_by(hosts):
    tables = "".join(host.run("cat", "/proc/net/dev").stdout for host in hosts)
    lines = map(str.split, tables.splitlines())
    return sum(int(words[9]) for words in lines if words[0] == f"{INTERFACE}:")


def test_each_host_moves_the_strips_on_its_own_targets(hosts):
    before = bytes_sent_by(hosts)

    # With so few threads, no host has enough under way for another to step in.
    copy(hosts, "--jobs", 4, "tree", hosts.mount)
    copy(hosts, "--jobs", 4, hosts.mount / "tree", "back")

    assert bytes_sent_by(hosts) - before < 8 * MIB
    assert snapshot(hosts.home / "back") == snapshot(hosts.home / "tree")


@pytest.mark.parametrize("size, count", [("64K", 3), ("1028K", 2), ("5M", 1), ("17M", 3)])
def test_a_shared_copy_is_right_in_any_layout(hosts, size, count):
    inner = hosts.mount / "tree"
    hosts[0].run("mkdir", inner)
    hosts[0].run("weft", "layout", inner, "--stripe-size", size, "--stripe-count", count)

    assert copy(hosts, "-T", "tree", inner).stderr == ""
    assert copy(hosts, inner, "back").stderr == ""

    assert snapshot(hosts.home / "back") == snapshot(hosts.home / "tree")


def test_a_stage_out_is_shared_and_may_be_asked_for_on_any_host(hosts):
    hosts[0].run("weft", "cp", "tree", hosts.mount)
    with counting_io(hosts, "write_chars") as written:
        hosts[2].run("weft", "stage-out", "--wait", hosts.mount / "tree", "back")

    assert min(written) >= 2 * MIB
    assert snapshot(hosts.home / "back/large") == snapshot(hosts.home / "tree/large")


def test_a_host_that_sees_another_file_by_that_name_is_left_out(hosts):
    for host in hosts:
        host.shell(f"cp -a tree {hosts.data}")
    for host in hosts[1:]:
        host.shell(f"""cd {hosts.data}/tree; head -c 9M /dev/zero | dd of=large conv=notrunc
            touch -r {hosts.home}/tree/large large""")

    said = copy(hosts, hosts.data / "tree", hosts.mount).stderr

    assert said.count("sees another file") == 2 and "without node2" in said
    hosts[0].run("diff", "-r", "tree", hosts.mount / "tree")


def test_a_destination_that_only_this_host_has_is_filled_by_it(hosts):
    hosts[0].run("weft", "cp", "tree", hosts.mount)
    assert "without node3" in copy(hosts, hosts.mount / "tree", hosts.data).stderr
    hosts[0].run("diff", "-r", "tree", hosts.data / "tree")


def test_a_copier_that_dies_with_parts_under_way_spoils_nothing(hosts):
    copy(hosts, "tree", hosts.mount)
    victim = copier_of(hosts[1])
    victim.send_signal(signal.SIGSTOP)
    held = victim.parent().num_fds()
    job = hosts[0].start("weft", "cp", "--all-hosts", hosts.mount / "tree", "back")
    wait_until(lambda: (hosts.home / "back/deep/small").exists()
               and victim.parent().num_fds() > held, "the copy to begin")

    victim.kill()

    assert job.wait(60) == 0
    assert snapshot(hosts.home / "back") == snapshot(hosts.home / "tree")


def test_the_stores_key_alone_does_not_command_its_hosts(hosts):
    copy(hosts, "tree", hosts.mount)
    for operands in [["cp", "--all-hosts"], ["stage-out"]]:
        said = refusal(hosts[0], "weft", *operands, "weft:/tree", "back", as_root=True,
                       env={"WEFT_STORE": hosts.store})
        assert "only for its owner" in said

    # On the first host alone, the owner's key is another.
    hosts[0].shell(f"printf %064d 0 >{hosts.data}/forged")
    key = hosts.store / "owner-key"
    hosts[0].run("mount", "--bind", hosts.data / "forged", key, as_root=True)
    said = copy(hosts, hosts.mount / "tree", "back").stderr
    hosts[0].run("umount", key, as_root=True)
    assert said.count("not signed by the store's owner") == 2


def test_all_hosts_needs_a_store(hosts):
    assert "needs a path in a store" in refusal(hosts[0], "weft", "cp", "--all-hosts", "tree", "b")
    assert not os.path.exists(hosts.home / "b")
