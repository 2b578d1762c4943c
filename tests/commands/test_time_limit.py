"""Slurm ends a job, and its results still come home. Most run docs/examples/job.sh."""
import shutil

import pytest

from harness.programs import compile_program, run
from harness.tree import SOURCE
from harness.waiting import wait_until

EXAMPLE = SOURCE / "docs/examples/job.sh"
# Each task writes a log until SIGTERM, and takes a while before it opens its checkpoint.
PROGRAM = """#!/bin/sh
name=${3%/*}/$(hostname)-${SLURM_LOCALID:-0}
trap 'warned=yes' TERM
trap 'echo signalled >$name.usr' USR1 USR2
exec 3>$name.log
echo running
lines=0
until [ "${warned-}" ]; do
    echo line >&3 || exit
    lines=$((lines + 1))
    sleep 0.01
done
trap '' TERM
sleep 3
{ echo $lines; head -c 3M /dev/zero; } >$name.checkpoint
"""
UP = """mount=$TMPDIR/mount-$SLURM_JOB_ID
weft up store $mount --data $TMPDIR
mkdir $mount/results
weft stage-out $mount/results results
"""
RUN = "./checkpoint write input $mount/results/state"


@pytest.fixture
def program(slurm):
    """Gives the job's folder, and that of the user daemon, what the example expects."""
    for folder in (slurm.home, slurm.home / "daemon"):
        (folder / "input").mkdir(parents=True)
        (folder / "input/fields.txt").write_text("6\n")
        (folder / "checkpoint").write_text(PROGRAM)
        (folder / "checkpoint").chmod(0o755)


def await_tasks(job, count):
    wait_until(lambda: job.output().count("running\n") == count or job.has_ended(), "the tasks", 90)
    assert not job.has_ended(), job.output()


def assert_results_are_home(job, count):
    checkpoints = list(job.folder.glob("results/*.checkpoint"))
    assert len(checkpoints) == count, job.output()
    for checkpoint in checkpoints:
        lines, rest = checkpoint.read_bytes().split(b"\n")
        assert rest == bytes(3 << 20)
        assert checkpoint.with_suffix(".log").read_text() == "line\n" * int(lines)


def assert_nothing_is_left(slurm):
    assert slurm.leftovers() == []
    assert list(slurm.home.glob("**/weft-*")) == []
    assert [file for host in slurm for file in host.disk.glob("weft-*/*")] == []


def test_the_example_runs_an_mpi_program_on_the_native_path(slurm, program):
    hdf5 = run("pkg-config", "--cflags", "--libs", "hdf5-openmpi").stdout.split()
    shutil.copy(compile_program("docs/examples/checkpoint.c", *hdf5, compiler="mpicc"), slurm.home)

    output = slurm.submit(EXAMPLE, env={"SLURM_MPI_TYPE": "pmix", "WEFT_TRACE": 1}).finish()

    assert "4 targets on 3 hosts" in output and output.count("datatype") >= 6 * 6
    assert_nothing_is_left(slurm)
    run("/usr/bin/python3", "-c", """if True:
        import h5py, numpy, sys
        field = h5py.File(sys.argv[1])["field-5"][:].ravel()
        assert (field == numpy.arange(5 * field.size, 6 * field.size)).all()
        """, slurm.home / "results/state.h5")


def test_the_example_heeds_its_warning_with_two_users_on_each_node(slurm, program):
    jobs = [slurm.submit(EXAMPLE, "--ntasks-per-node=1", user=user)
            for user in ("nobody", "daemon")]
    for job in jobs:
        await_tasks(job, 3)

    for job in jobs:
        assert not job.has_ended()
        job.cancel("--signal=TERM")
        job.finish()
        assert_results_are_home(job, 3)
    assert_nothing_is_left(slurm)


def test_the_example_brings_its_results_home_at_the_limit_itself(slurm, program):
    job = slurm.submit(EXAMPLE)
    await_tasks(job, 6)

    job.cancel()

    job.wait()
    assert_results_are_home(job, 6)
    assert slurm.leftovers() == []


@pytest.mark.parametrize("ending", ["exec", "trap 'weft down store; echo down $?' TERM;"],
                         ids=["unattended", "weft down"])
def test_a_checkpoint_that_is_begun_after_the_limit_is_staged_out(slurm, program, ending):
    job = slurm.submit(f"{UP}{ending} {RUN}", "--nodes=3")
    await_tasks(job, 1)

    job.cancel()

    job.wait()
    assert_results_are_home(job, 1)
    assert slurm.leftovers() == [] and ("down 0\n" in job.output()) == (ending != "exec")
    logs = "".join(log.read_text() for log in slurm.home.glob("store/logs/*"))
    assert logs.count(": stopped\n") == 4 and "finished: all is out" in logs


def test_a_store_that_is_killed_with_its_mpirun_has_flushed_first(slurm):
    job = slurm.submit("""
        weft up store $TMPDIR/mount --launcher mpirun; mkfifo go
        trap '' TERM; exec 3>$TMPDIR/mount/log
        echo accepted >&3; echo running; read line <go""", "--nodes=3")
    await_tasks(job, 1)

    job.cancel()
    wait_until(lambda: "weftd" not in [each.name() for each in slurm[1].processes()], "the end")
    for process in slurm.processes():
        if process.name() == "mount.weft":
            process.kill()
    open(slurm.home / "go", "r+b", buffering=0).close()
    job.wait()

    slurm[0].shell("weft up store --hosts node1; weft cp weft:/log .; weft down store",
                   env={"WEFT_STORE": "store"})
    assert (slurm.home / "log").read_text() == "accepted\n"


def test_a_script_that_ends_without_weft_down_still_has_its_results(slurm):
    slurm.submit(UP + "head -c 40M /dev/zero >$mount/results/last", "--nodes=3").finish()
    assert (slurm.home / "results/last").read_bytes() == bytes(40 << 20)
    assert slurm.leftovers() == []


def test_a_job_goes_on_after_its_users_signals(slurm, program):
    job = slurm.submit(f"{UP}trap : USR1 USR2; srun {RUN}", "--nodes=3")
    await_tasks(job, 3)

    for name in ("USR1", "USR2"):
        job.cancel("--full", f"--signal={name}")
        wait_until(lambda: len(list(slurm.home.glob("results/*.usr"))) == 3, "the tasks' notes")
    job.cancel("--signal=TERM")

    job.finish()
    assert_results_are_home(job, 3)
    assert "killed" not in "".join(log.read_text() for log in slurm.home.glob("store/logs/*"))
