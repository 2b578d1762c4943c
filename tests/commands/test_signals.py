"""What a scheduler's signals do. It sends each to every process of a job."""
import contextlib
import shutil
import signal

import psutil
import pytest

from harness.library import Client, weft
from harness.waiting import wait_until
from outcomes import assert_nothing_is_left, open_for_writing

JOB = {"PBS_JOBID": "41.weft"}


def signal_all(cluster, number, spare=()):
    """As one act: none has time to end before the last has been told."""
    for process in cluster.processes():
        if process.pid not in spare:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)


def warn(cluster, *programs):
    """SIGTERM for all but the programs, which stand for those that handle it."""
    signal_all(cluster, signal.SIGTERM, [program.pid for program in programs])
    wait_until(lambda: cluster.logs().count("SIGTERM: all is") == cluster.targets + 1,
               "the daemons and the mount to flush")


@pytest.fixture
def job(new_cluster):
    """A store in a job whose script, `script`, runs until it is killed."""
    cluster = new_cluster(env=JOB).up()
    cluster.script = cluster.start("sleep", "infinity")
    return cluster


@pytest.mark.parametrize("mpirun", ["mpirun.openmpi", "mpirun.mpich"])
def test_the_users_own_signals_harm_nothing(new_cluster, mpirun):
    cluster = new_cluster(targets=2)
    for name, program in [("mpirun", mpirun), ("hydra_pmi_proxy", "hydra_pmi_proxy")]:
        (cluster.path / name).symlink_to(shutil.which(program))
    cluster.run("sh", "-c", 'PATH=$PWD:$PATH weft up "$@"', "-", cluster.store, cluster.mount,
                *cluster.options)
    before = [server["pid"] for server in cluster.status()], cluster.mount_process()

    for number in (signal.SIGUSR1, signal.SIGUSR2):
        signal_all(cluster, number)
        (cluster.mount / number.name).write_text("still served")

    assert ([server["pid"] for server in cluster.status()], cluster.mount_process()) == before
    cluster.down()
    assert_nothing_is_left(cluster)
    assert "launcher is ending" not in cluster.logs() and "SIGTERM" not in cluster.logs()


@pytest.mark.parametrize("name", ["USR1", "USR2"])
def test_the_users_own_signals_end_no_command(sandbox, name):
    for command in ["mkfs.weft store -n1", "weft up store", "weft down store", "fsck.weft -y store",
                    "weft destroy -y store"]:
        traced = sandbox.run("strace", "-e", "trace=mkdir", "-e", f"inject=mkdir:signal={name}",
                             *command.split())
        assert f"--- SIG{name} " in traced.stderr
    assert_nothing_is_left(sandbox)


def test_a_checkpoint_can_be_written_after_sigterm_and_the_store_ends_with_the_job(job):
    payload = bytes(range(256)) * 20000
    warn(job, job.script)
    wait_until(lambda: "mpirun" not in [each.name() for each in job.processes()], "mpirun's end")

    (job.mount / "checkpoint").write_bytes(payload)
    job.script.kill()
    job.script.wait()

    wait_until(lambda: job.processes() == [], "the store to end")
    assert job.mounts() == [] and job.logs().count(": stopped\n") == 4
    assert (job.up().mount / "checkpoint").read_bytes() == payload


def test_sigkill_after_sigterm_loses_no_accepted_write(job):
    with open_for_writing(job, job.mount / "log") as write:
        write("before\n")
        [writer] = [each for each in job.processes() if each.name() == "dd"]
        warn(job, job.script, writer)
        write("after\n")
        job.mount_process().kill()
        job.kill_processes()

    assert (job.up().mount / "log").read_text() == "before\nafter\n"


def test_sigterm_for_the_launched_process_alone_reaches_all(job):
    """Slurm's tracking by control groups signals only the first process of a step."""
    job.daemon(0).parent().parent().terminate()
    wait_until(lambda: job.logs().count("SIGTERM: all is") == 5, "the flush")
    (job.mount / "checkpoint").write_text("whole")
    job.script.kill()
    job.script.wait()
    wait_until(lambda: job.processes() == [], "the store to end")
    assert (job.up().mount / "checkpoint").read_text() == "whole"


def test_sigterm_seals_what_was_written(job):
    (job.mount / "file").write_bytes(b"x" * 5_000_000)
    warn(job, job.script)
    wait_until(lambda: not any(each["unsealed_objects"] for each in job.status()), "the seals")


def test_down_after_sigterm_ends_the_store_while_the_job_goes_on(job):
    warn(job, job.script)
    (job.mount / "file").write_text("late")

    result = job.run("weft", "down", job.store)

    assert result.stderr == "" and job.mounts() == []
    wait_until(lambda: [each.pid for each in job.processes()] == [job.script.pid], "Weft's end")
    assert (job.up().mount / "file").read_text() == "late"


def test_a_daemon_that_is_restarted_after_sigterm_still_ends(job):
    warn(job, job.script)
    job.kill_daemon(1)
    (job.mount / "file").write_bytes(b"x" * 5_000_000)
    job.script.kill()
    job.script.wait()
    wait_until(lambda: job.processes() == [], "the store to end")


def test_a_client_of_the_library_keeps_every_daemon_after_the_job_is_gone(job):
    with Client(job.store) as client:
        client.stat("/")
        warn(job)
        wait_until(lambda: job.mounts() == [], "the mount to end")
        for number in range(16):
            weft.mkdir(client, f"/directory-{number}", 0o755)
        assert [server["state"] for server in job.status()] == ["up"] * 4
    wait_until(lambda: job.processes() == [], "the store to end")


def test_outside_a_job_a_mount_stays_for_an_open_file_and_then_ends(own_cluster):
    cluster = own_cluster
    with open_for_writing(cluster, cluster.mount / "log") as write:
        write("before\n")
        [writer] = [each for each in cluster.processes() if each.name() == "dd"]
        warn(cluster, writer)
        (cluster.mount / "checkpoint").write_text("whole")
        write("after\n")

    wait_until(lambda: cluster.processes() == [], "the store to end")
    assert (cluster.up().mount / "log").read_text() == "before\nafter\n"
    assert (cluster.mount / "checkpoint").read_text() == "whole"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP], ids=["INT", "HUP"])
def test_other_signals_stop_a_rank_at_once(job, number):
    (job.mount / "file").write_text("kept")
    for rank in [each.parent() for each in [job.mount_process(), *map(job.daemon, range(4))]]:
        rank.send_signal(number)

    wait_until(lambda: [each.pid for each in job.processes()] == [job.script.pid], "Weft's end")
    assert (job.up().mount / "file").read_text() == "kept"
