"""Weft runs its main job from a clone, from the tarball and from the Debian package."""
import contextlib
import shutil

import pytest

from harness.programs import MPIRUN, run
from harness.sandbox import Sandbox
from harness.tree import FOLDERS, SOURCE
from outcomes import assert_nothing_is_left, refusal

pytestmark = pytest.mark.timeout(600)

PLAIN = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "PKG_CONFIG_PATH": None, "CFLAGS": "-O0 -g0"}


@pytest.fixture(scope="module")
def origin():
    """A git repository of the tree as it is now, committed or not."""
    with contextlib.closing(Sandbox()) as made:
        for folder in FOLDERS:
            shutil.copytree(SOURCE / folder, made.path / folder)
        for file in filter(lambda path: path.is_file() and path.name != ".git", SOURCE.iterdir()):
            shutil.copy(file, made.path)
        made.run("sh", "-ec", """
            git init -q; git add -A
            git -c user.name=test -c user.email=test@localhost commit -qm Test""", env=PLAIN)
        yield made.path


@pytest.fixture(scope="module")
def tarball(origin):
    run("sh", "-ec", "meson setup build; meson dist -C build --no-tests", cwd=origin, env=PLAIN)
    [made] = origin.glob("build/meson-dist/weft-*.tar.xz")
    return made


@pytest.fixture
def unpacked(sandbox, tarball):
    sandbox.run("tar", "xf", tarball)
    [folder] = sandbox.path.glob("weft-*")
    return folder


def test_quickstart_runs_from_the_tarball_and_says_how_to_stop(sandbox, unpacked):
    said = sandbox.run(unpacked / "tools/quickstart", "my trial", unpacked, env=PLAIN).stdout
    assert "all the same" in said and "4 of 4 targets up" in said
    assert (sandbox.path / "my trial/mount/quickstart/blocks.dat").stat().st_size == 16 << 20
    sandbox.run("sh", "-c", said.split("To stop it:")[1], env=PLAIN)
    assert_nothing_is_left(sandbox)


def test_the_debian_package_serves_plain_mpirun_pkg_config_fstab_and_systemd(sandbox, unpacked):
    package = sandbox.run(unpacked / "tools/make-deb", "deb", env=PLAIN).stdout.strip()
    assert "librocksdb" in run("dpkg-deb", "--field", package, "Depends").stdout
    # The package is installed for real, but into overlays that vanish with the namespace.
    said = sandbox.run("unshare", "--mount", "sh", "-exc", f"""
        mkdir layers mount; mount -t tmpfs none layers
        for folder in /usr /etc /var; do
            layer=$PWD/layers$folder; mkdir $layer $layer-work
            mount -t overlay -o lowerdir=$folder,upperdir=$layer,workdir=$layer-work none $folder
        done
        dpkg --no-triggers --install {package}; ldconfig
        cc {unpacked}/docs/examples/strided.c -o strided $(pkg-config --cflags --libs weft)
        mpicc {unpacked}/docs/examples/mpi_blocks.c -o mpi_blocks
        rm -r deb {unpacked}

        mkfs -t weft store
        unit=$(systemd-escape --template weft@.service --path $PWD/store)
        test -z "$(systemd-analyze verify $unit 2>&1 | grep weft)"
        from_unit() {{ sed -n "s|^$1=\\(.*\\)%f|\\1$PWD/store|p" /usr/lib/systemd/system/weft@*; }}
        env -i PATH=$PATH TEST_SANDBOX=$TEST_SANDBOX $(from_unit ExecStart)
        echo "$PWD/store $PWD/mount weft _netdev,nofail,allow_other,x-systemd.requires=$unit 0 0" \\
            >/etc/fstab
        mount $PWD/mount

        ./strided mount
        WEFT_TRACE=1 {" ".join(MPIRUN)} -n 2 ./mpi_blocks mount/plain 2>&1
        weft run {" ".join(MPIRUN)} -n 2 ./mpi_blocks mount/wrapped
        cmp mount/plain mount/wrapped
        umount mount; $(from_unit ExecStop)
        dpkg --no-triggers --purge weft; test ! -e /usr/bin/weft""", env=PLAIN).stdout
    assert "weft-trace:" in said
    assert_nothing_is_left(sandbox)


def test_a_clone_installs_and_runs_even_without_open_mpis_internal_headers(sandbox, origin):
    [header] = run("sh", "-c", "find $(mpicc --showme:incdirs) -path '*/ompi/mca/io/io.h' | "
                   "xargs realpath | sort -u").stdout.split()
    sandbox.run("unshare", "--mount", "sh", "-exc", f"""
        mount -t tmpfs none $(dirname {header})/../..
        git clone -q file://{origin} clone
        meson setup clone/build clone --prefix $PWD/prefix; meson install -C clone/build
        rm -r clone""", env=PLAIN)
    [package] = sandbox.path.glob("prefix/**/weft.pc")
    env = {"PATH": f"{sandbox.path}/prefix/bin:{PLAIN['PATH']}", "PKG_CONFIG_PATH": package.parent,
           "LD_LIBRARY_PATH": package.parents[1]}

    assert "no MPI-IO driver" in refusal(sandbox, "weft", "run", "true", status=125, env=env)
    sandbox.run("sh", "-exc", f"""
        cc {origin}/docs/examples/strided.c -o strided $(pkg-config --cflags --libs weft)
        weft up store mount
        weft cp {origin}/server mount; diff -r {origin}/server mount/server
        ./strided store
        weft down store""", env=env)
    assert_nothing_is_left(sandbox)
