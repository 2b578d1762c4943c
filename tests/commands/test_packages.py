"""Weft runs its main job from a clone, from the tarball and from the Debian package."""
import contextlib
import re
import shutil
from pathlib import Path

import pytest

from harness.mpi import MPICH, OPEN_MPI
from harness.programs import MPIRUN, run
from harness.sandbox import Sandbox
from harness.tree import FOLDERS, SOURCE
from outcomes import assert_nothing_is_left, refusal

pytestmark = pytest.mark.timeout(600)

PLAIN = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "PKG_CONFIG_PATH": None, "CFLAGS": "-O0 -g0",
         "HWLOC_PLUGINS_PATH": None, "HWLOC_COMPONENTS": None}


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
    depends = run("dpkg-deb", "--field", package, "Depends").stdout.strip().split(", ")
    assert any("librocksdb" in each for each in depends)
    assert [each for each in depends if "mpi" in each] == ["openmpi-bin | mpich"]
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
        mpicc.mpich {unpacked}/docs/examples/mpi_blocks.c -o mpich_blocks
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
        WEFT_TRACE=1 weft run {" ".join(MPIRUN)} -n 2 ./mpi_blocks mount/wrapped 2>&1
        WEFT_TRACE=1 weft run mpirun.mpich -n 2 ./mpich_blocks mount/mpich 2>&1
        cmp mount/plain mount/wrapped; cmp mount/plain mount/mpich
        umount mount; $(from_unit ExecStop)
        dpkg --no-triggers --purge weft; test ! -e /usr/bin/weft""", env=PLAIN).stdout
    assert said.count("call=MPI_File_write_all") == 6
    assert_nothing_is_left(sandbox)


@pytest.fixture(scope="module")
def clone(origin):
    with contextlib.closing(Sandbox()) as made:
        made.run("git", "clone", "-q", f"file://{origin}", "clone")
        yield made


def install_seeing(clone, modules, prefix):
    """Builds with only these MPIs, and without Open MPI's internal headers, liburing or scdoc."""
    [header] = run("sh", "-c", "find $(mpicc --showme:incdirs) -path '*/ompi/mca/io/io.h' | "
                   "xargs realpath | sort -u").stdout.split()
    known = clone.path / "pkgconfig"
    shutil.rmtree(known, ignore_errors=True)
    known.mkdir()
    folders = run("pkg-config", "--variable", "pc_path", "pkg-config").stdout.strip().split(":")
    files = {file.name: file for folder in folders for file in Path(folder).glob("*.pc")}
    for name, file in files.items():
        if not re.search("mpi|liburing|scdoc", name) or file.stem in modules:
            (known / name).symlink_to(file)
    # One build folder serves all, so that only the fronts are compiled anew.
    said = clone.run("unshare", "--mount", "sh", "-exc", f"""
        mount -t tmpfs none $(dirname {header})/../..; mount --bind /dev/null $(command -v scdoc)
        [ ! -e build ] || {{ meson configure --clearcache build; again=--reconfigure; }}
        meson setup $again build clone --prefix /weft; meson install -C build --destdir $PWD/staged
        mv staged/weft {prefix}""", env={**PLAIN, "PKG_CONFIG_LIBDIR": known}).stdout
    return re.findall(r"^ +(\w+).*: YES$", said.split("straight to the daemons with")[1], re.M)


@pytest.mark.parametrize("modules, summary, served", [
    ([], [], None), (["ompi-c"], ["Open"], OPEN_MPI), (["mpich"], ["MPICH"], MPICH)],
    ids=["none", "openmpi", "mpich"])
def test_a_clone_builds_a_front_for_the_mpi_that_it_finds_and_says_so(sandbox, clone, modules,
                                                                      summary, served):
    assert install_seeing(clone, modules, sandbox.path / "prefix") == summary

    [package] = sandbox.path.glob("prefix/**/weft.pc")
    env = {"PATH": f"{sandbox.path}/prefix/bin:{PLAIN['PATH']}", "PKG_CONFIG_PATH": package.parent}
    sandbox.run("sh", "-exc", f"""
        cc {SOURCE}/docs/examples/strided.c -o strided $(pkg-config --cflags --libs weft)
        weft up store mount
        LD_LIBRARY_PATH={package.parents[1]} ./strided store""", env=env)
    assert "built without liburing" in (sandbox.path / "store/logs/target-0.log").read_text()
    assert list(sandbox.path.glob("prefix/**/weft.1")) == []
    for mpi in (OPEN_MPI, MPICH):
        said = mpi.run(sandbox, 1, mpi.compile("docs/examples/mpi_blocks.c"), f"mount/{mpi}",
                       env={**env, "WEFT_TRACE": 1}).stderr
        assert ("weft-trace:" in said) == (mpi is served) != ("built without a front" in said)
    assert "no component" in refusal(sandbox, "weft", "run", "--component", "true", status=125,
                                     env=env)
    sandbox.run("weft", "down", "store", env=env)
    assert_nothing_is_left(sandbox)
