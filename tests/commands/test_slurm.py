"""An ordinary user runs Weft in the batch jobs of Debian's Slurm, on three hosts."""
UP = 'mount=$TMPDIR/mount-$SLURM_JOB_ID; weft up store-$SLURM_JOB_ID $mount --data $TMPDIR\n'


def test_daemons_run_in_steps_that_no_srun_is_left_to_kill(slurm):
    job = slurm.submit(UP + "echo ready; exec sleep infinity", "--nodes=3")
    job.wait_for("ready\n")
    assert slurm.control("squeue", "--steps", "-ho", "%j").split().count("weft") == 3
    assert [each for each in slurm.processes() if each.name() == "srun"] == []
    slurm[1].shell(f"cp /bin/sh {slurm.data}/mount-{job.id}")
    slurm[2].shell(f"cmp /bin/sh {slurm.data}/mount-{job.id}/sh")
