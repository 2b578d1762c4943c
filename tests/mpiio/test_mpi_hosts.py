"""Every rank takes the native path, on whichever host, beside the user's own settings."""
import contextlib
import re
import shlex
import shutil

import pytest
from harness.hosts import Hosts
from harness.mpi import MPIS, OPEN_MPI
from mpi_jobs import under

BLOCKS = "docs/examples/mpi_blocks.c"
NETWORK = {"OMPI_MCA_btl": "self,tcp", "I_MPI_FABRICS": "ofi", "FI_PROVIDER": "tcp"}
RUN = "weft run"
ENV = 'eval "$(weft env)";'
# Says what each rank was given, since Open MPI passes few variables on.
RANK = """#!/bin/sh
echo "$(hostname) own=$OWN preloaded=$LD_PRELOAD"
WEFT_TRACE=1 exec "$@"
"""
under_open_mpi_4 = under([mpi for mpi in MPIS if mpi is OPEN_MPI])


@pytest.fixture(scope="module")
def hosts():
    with contextlib.closing(Hosts(2)) as made:
        for name, text in {"rank": RANK, "agent": '#!/bin/sh\nOWN=yes exec "$@"\n'}.items():
            (made.home / name).write_text(text)
            (made.home / name).chmod(0o755)
        (made.home / "tuning").write_text("-x OWN=yes\n")
        shutil.copytree(made.prefix, made.home / "moved prefix", symlinks=True)
        made[0].shell(f"{ENV} weft up {made.store} {made.mount} --data {made.data} "
                      f"--hosts {made.names()}")
        yield made


def run_job(hosts, mpi, before, flags="", wrapper=""):
    """One rank on each host. Returns what they printed, and those that took the native path."""
    file = hosts.mount / "file"
    places = "--host" if mpi.abi == "openmpi" else "-ppn 1 -hosts"
    result = hosts[0].shell(
        f"rm -f {file}; {before} {shlex.join(map(str, mpi.mpirun))} {places} {hosts.names()} "
        f"{flags} -n 2 {wrapper} ./rank {mpi.compile(BLOCKS)} {file}", timeout=60,
        env={**mpi.env, **NETWORK, "PATH": hosts.env["PATH"]})
    assert all(text in result.stdout for text in ("node1 ", "node2 ", "all correct")), result
    return result, sorted(re.findall(r"rank=(\d) call=MPI_File_write_all", result.stderr))


@pytest.mark.parametrize("before", [RUN, ENV, "'moved prefix/bin/weft' run"],
                         ids=["run", "env", "space"])
def test_ranks_on_two_hosts_take_the_native_path(hosts, mpi, before):
    result, native = run_job(hosts, mpi, before)

    assert native == ["0", "1"] and "weft:" not in result.stderr


@under_open_mpi_4
@pytest.mark.parametrize("before, flags, given", [
    (ENV, "-x OWN=yes", "own=yes"),
    (RUN, "-x LD_PRELOAD=libm.so.6", "preloaded=libm.so.6:/"),
    (f"OMPI_MCA_mca_base_env_list=OWN=yes {RUN}", "", "own=yes"),
    (RUN, "--tune tuning", "own=yes"),
    (f"OMPI_MCA_orte_fork_agent=$PWD/agent {RUN}", "", "own=yes"),
    (RUN, "--mca orte_fork_agent $PWD/agent", "own=yes"),
], ids=["x", "x-preload", "env-list", "tune", "agent-variable", "agent-flag"])
def test_open_mpi_4_keeps_the_users_own_settings(hosts, mpi, before, flags, given):
    result, native = run_job(hosts, mpi, before, flags)

    assert native == ["0", "1"] and result.stdout.count(given) == 2


@under_open_mpi_4
def test_a_job_whose_agent_replaces_wefts_uses_the_mount_and_is_told(hosts, mpi):
    result, native = run_job(hosts, mpi, ENV, "--mca orte_fork_agent $PWD/agent")

    assert native == [] and result.stderr.count("put 'weft run' just before the program") == 1


def test_weft_run_may_stand_just_before_the_program(hosts, mpi):
    preload = "-x LD_PRELOAD=libm.so.6" if mpi.abi == "openmpi" else "-genv LD_PRELOAD libm.so.6"

    result, native = run_job(hosts, mpi, "", preload, wrapper=f"{hosts.prefix}/bin/weft run")

    assert native == ["0", "1"] and result.stdout.count("preloaded=libm.so.6:/") == 2
