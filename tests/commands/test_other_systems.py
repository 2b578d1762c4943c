"""Weft on older kernels, on shared file systems, and beside a user's own libfuse.

The interposer stands in for NFS and for old kernels. tools/try-system tries other libraries.
"""
import contextlib
import os
import re
import shutil
import struct

import pytest

from harness.hosts import Hosts
from harness.interposer import Interposer
from harness.library import Client
from harness.tree import SOURCE, source_files
from outcomes import refusal

MIB = 1 << 20


@pytest.fixture
def interposer(tmp_path):
    return Interposer(tmp_path)


@pytest.fixture
def site():
    with contextlib.closing(Hosts(1, user="nobody")) as made:
        yield made


def test_a_ring_that_lacks_operations_is_not_used_and_doctor_agrees(new_cluster, interposer):
    with interposer.failing("ring-features"):
        cluster = new_cluster(targets=1, env=interposer.env).up()
        doctor = cluster.run("weft", "doctor", check=False).stdout
    (cluster.mount / "file").write_bytes(b"data")

    assert (cluster.add_mount() / "file").read_bytes() == b"data"
    assert cluster.status()[0]["io_uring"] is False
    assert "Linux 5.11" in cluster.logs() and "Linux 5.11" in doctor


def test_a_failed_write_is_noticed_where_syncfs_reports_none(new_cluster, interposer):
    cluster = new_cluster(targets=1, env={"WEFT_IO_URING": 0, **interposer.env})
    cluster.run("setarch", "--uname-2.6", "weft", "up", cluster.store, *cluster.options)

    with interposer.failing("syncs"):
        with Client(cluster.store) as client:
            for number in range(40):
                with client.open(str(number)) as file:
                    file.write(b"data")
        said = refusal(cluster, "weft", "down", cluster.store)

    assert interposer.count("syncfs") > 0
    assert "Input/output error" in said


def test_an_address_is_found_though_nfs_remembers_it_as_missing(cluster, interposer):
    with interposer.failing("addresses"):
        said = cluster.run("weft", "status", cluster.store, env=interposer.env).stdout

    assert interposer.count("failed-addresses") > 0
    assert "4 of 4 targets up" in said


@pytest.mark.parametrize("flags", [
    "--length 5M", "--keep-size --length 5M", "--punch-hole --offset 5000 --length 2500000",
    "--punch-hole --offset 4096 --length 1T", "--zero-range --offset 8192 --length 4M"])
def test_fallocate_works_on_targets_whose_file_system_refuses_it(new_cluster, interposer, flags):
    cluster = new_cluster(targets=1, env=interposer.env).up()
    local, ours = cluster.path / "file", cluster.mount / "file"
    with interposer.failing("fallocates"):
        for path in (local, ours):
            with open(path, "wb") as file:
                for offset in (0, 2 * MIB, 3 * MIB):
                    os.pwrite(file.fileno(), b"x" * 20001, offset)
            cluster.run("fallocate", *flags.split(), path)

    assert interposer.count("failed-fallocates") > 0
    assert (cluster.add_mount() / "file").read_bytes() == local.read_bytes()
    assert cluster.object_files(ours)[0].stat().st_blocks * 512 < MIB
    assert cluster.fsck("-n", "--scrub").problems == []


def test_tables_are_written_in_a_format_that_old_rocksdb_reads(new_cluster):
    cluster = new_cluster(targets=1).up()
    cluster.down()
    # A footer has 53 bytes: the kind of checksum, two padded handles, the version, and a magic.
    footers = {struct.unpack("<B40xI8x", table.read_bytes()[-53:])
               for table in cluster.store.glob("targets/0/metadata/*.sst")}

    xxhash64 = 3
    assert footers == {(xxhash64, 5)}


def test_statx_is_answered_though_libfuse_would_not(new_cluster, interposer):
    cluster = new_cluster(targets=1, env=interposer.env).up()
    (cluster.mount / "file").write_bytes(b"data")

    with interposer.failing("statx"):
        shown = cluster.run("stat", "--cached=never", "--format", "%s %W", "mount/file")

    size, born = map(int, shown.stdout.split())
    assert size == 4 and 0 < born <= (cluster.mount / "file").stat().st_ctime


def test_the_conda_environment_has_every_library_that_the_build_requires():
    packages = {"fuse3": "libfuse3", "libisal": "isa-l", "mount": "util-linux",
                "smartcols": "util-linux", "threads": "c-compiler"}
    build = "".join(path.read_text() for path in [SOURCE / "meson.build",
                                                  *source_files("meson.build")])
    required = re.findall(r"\b(?:dependency|find_library)\('([^']+)'(?![^)]*required)", build)
    listed = re.findall(r"^  - ([\w-]+)", (SOURCE / "environment.yml").read_text(), re.M)
    assert "rocksdb" in required
    assert {packages.get(name, name) for name in required} <= set(listed)


def test_a_user_mounts_and_unmounts_though_a_helper_without_rights_comes_first(site):
    (site.home / "bin").mkdir()
    shutil.copyfile(shutil.which("fusermount3"), site.home / "bin/fusermount3")
    (site.home / "bin/fusermount3").chmod(0o755)

    site[0].shell(r"""
        PATH=$PWD/bin:$PATH
        weft doctor | grep '^ok *FUSE'
        weft up 'a,b\ c' mount; echo text >mount/file
        mkdir second; mount.weft 'a,b\ c' second -f -o ro 2>/dev/null &
        until [ -e second/file ]; do kill -0 $!; sleep 0.05; done
        if touch second/new; then exit 1; fi
        kill -HUP $!; wait $!; test ! -e second/file
        weft down mount""")

    assert site.leftovers() == []


def test_a_user_is_told_when_no_helper_has_rights(site):
    helper = shutil.which("fusermount3")
    site[0].shell(f"cat {helper} >plain; chmod 755 plain; mount --bind plain {helper}",
                  as_root=True)

    assert "is not set-user-id" in refusal(site[0], "weft", "up", "store", "mount")
    assert site.leftovers() == []


def test_a_user_is_told_to_mount_elsewhere_if_the_helper_refuses_the_file_system(site):
    # fusermount3 lists hugetlbfs no more than it lists BeeGFS.
    site[0].shell("mkdir odd; mount -t hugetlbfs -o mode=777 none odd", as_root=True)

    said = refusal(site[0], "weft", "up", "store", "odd/mount")

    assert "odd/mount" in said and "choose a mount point on a local disk" in said
    assert site.leftovers() == []
