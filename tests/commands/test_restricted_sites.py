"""Weft where FUSE, io_uring or the key is out of reach, and what `weft doctor` says there."""
import contextlib
import re
import shutil

import pytest

from harness.hosts import Hosts
from harness.programs import compile_program
from harness.tree import PREFIX
from outcomes import refusal


@pytest.fixture
def site():
    with contextlib.closing(Hosts(1, user="nobody")) as made:
        yield made


def verdicts(result):
    rows = [re.split(r"  +", line, 2) for line in result.stdout.splitlines()]
    return {check: (verdict, finding) for verdict, check, finding in rows}


def test_doctor_is_content_with_an_ordinary_user_on_a_good_host(site):
    found = verdicts(site[0].run("weft", "doctor"))
    assert list(found) == ["MPI", "FUSE", "io_uring", "MPI-IO driver", "limits"]
    assert [finding for verdict, finding in found.values() if verdict != "ok"] == []


def test_doctor_says_how_to_mend_each_lack(sandbox):
    prefix = shutil.copytree(PREFIX, sandbox.path / "prefix", symlinks=True)
    shutil.rmtree(prefix / "lib/weft")
    result = sandbox.run(
        compile_program("tests/commands/without_io_uring.c"), "unshare", "--mount", "sh", "-ec",
        "mount --bind /dev/null /dev/fuse; ulimit -n 256; PATH=/none prefix/bin/weft doctor",
        check=False)
    assert result.returncode == 1
    remedies = {"MPI": "openmpi-bin", "FUSE": "modprobe fuse", "io_uring": "seccomp",
                "MPI-IO driver": "libmpich-dev", "limits": "raise nofile"}
    for check, (verdict, finding) in verdicts(result).items():
        assert verdict != "ok" and remedies.pop(check) in finding
    assert remedies == {}


def test_daemons_run_and_say_so_where_io_uring_is_forbidden(new_cluster):
    cluster = new_cluster()
    cluster.run(compile_program("tests/commands/without_io_uring.c"),
                "weft", "up", cluster.store, cluster.mount)
    cluster.run("sh", "-ec", "head -c 9M /dev/urandom >data; cp data mount; sync mount/data")
    cluster.kill_daemon(1)
    cluster.run("cmp", "data", "mount/data")
    assert [server["io_uring"] for server in cluster.status()] == [False] * 4
    assert "4 of them run without io_uring" in cluster.run("weft", "status", "store").stdout
    assert re.search("target-3: .*io_uring", cluster.logs())


def test_without_fuse_a_user_still_stages_and_runs_mpi_io(site):
    [host] = site
    host.run("chmod", "600", "/dev/fuse", as_root=True)
    assert "chmod 666 /dev/fuse" in refusal(host, "weft", "up", "store", "mount")
    shutil.copy(compile_program("docs/examples/mpi_blocks.c", compiler="mpicc"), site.home)
    host.shell("""
        export WEFT_STORE=$PWD/store
        weft up store
        mkdir -p in/sealed; echo text >in/sealed/file; chmod 555 in/sealed
        weft cp in weft:/
        weft run mpirun --oversubscribe -n 2 ./mpi_blocks weft:/in/blocks
        weft cp weft:/in out; weft cp -T weft:/in out
        cmp in/sealed/file out/sealed/file""")
    assert (site.home / "out/blocks").stat().st_size == 4 << 20
    assert sum(server["counters"]["datatype_requests"] for server in site.status()) > 0
    site.down()
    assert site.leftovers() == []


def test_a_user_without_the_key_copies_through_the_mount_with_their_own_rights(site):
    [host] = site
    host.shell("""
        weft up store mount -o allow_other
        mkdir -m 1777 mount/shared; echo secret >mount/private; chmod 600 mount/private
        """, as_root=True)
    host.shell("echo mine >file; weft cp file mount/shared; cmp file mount/shared/file")
    assert "Permission denied" in refusal(host, "weft", "cp", "mount/private", ".")
    assert "run this as the store's owner" in refusal(host, "weft", "down", "mount")
