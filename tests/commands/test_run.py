"""weft run and weft env: what they do to a command and its environment."""
import shutil

import pytest

from harness.programs import MPIRUN
from harness.tree import PREFIX
from outcomes import refusal

USERS_OWN = {"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "detect_leaks=0", "LD_LIBRARY_PATH": "/own",
             "OMPI_MCA_orte_fork_agent": "nice -n 1", "OMPI_MCA_mca_base_component_path": "/own",
             "PMIX_MCA_pmdl_ompi_include_envars": "OWN_*"}


def installed_at(folder):
    for part in ("bin", "lib"):
        shutil.copytree(PREFIX / part, folder / part, symlinks=True)
    return folder / "bin/weft"


def test_run_passes_on_arguments_and_status(sandbox):
    result = sandbox.run("weft", "run", "sh", "-c", "echo $0; exit 7", "--help", check=False)

    assert (result.returncode, result.stdout, result.stderr) == (7, "--help\n", "")
    assert "no-such" in refusal(sandbox, "weft", "run", "no-such", status=127)
    assert "driver off" in sandbox.run("weft", "env", env={"OMPI_MCA_io": "ompio"}).stderr


@pytest.mark.parametrize("own", [{}, USERS_OWN], ids=["bare", "own-settings"])
@pytest.mark.parametrize("folder, flag", [("plain", ""), ("a space", ""), ("plain", "--component")])
def test_run_and_env_agree_keep_the_users_settings_and_add_nothing_twice(sandbox, folder, flag,
                                                                         own):
    weft = installed_at(sandbox.path / folder)

    def after(script):
        text = sandbox.run("sh", "-c", f"{script} env -0", weft, env=own).stdout
        return dict(item.split("=", 1) for item in text.split("\0")[:-1])

    run, env = f'"$0" run {flag} ', f'eval "$("$0" env {flag})"; '
    once = after(run)

    assert after("") != once == after(2 * run) == after(env) == after(2 * env) == after(env + run)
    assert all(value in once[name] for name, value in own.items())


def test_one_installation_takes_the_place_of_another(sandbox):
    weft = installed_at(sandbox.path / "second")

    alone = sandbox.run(weft, "env", env=USERS_OWN).stdout

    assert sandbox.run("weft", "run", weft, "env", env=USERS_OWN).stdout == alone


@pytest.mark.parametrize("script", ["weft run --component env",
                                    'eval "$(weft env --component)"; env'])
def test_the_component_takes_the_place_of_the_preloaded_library(sandbox, script):
    variables = sandbox.run("weft", "run", "sh", "-c", script).stdout

    assert "libweft-preload" not in variables and "fork_agent" not in variables


@pytest.mark.parametrize("folder", [".", "far"])
def test_open_mpi_still_finds_a_program_in_the_working_folder_or_by_its_flag(sandbox, folder):
    (sandbox.path / "far").mkdir()
    shutil.copy("/bin/echo", sandbox.path / folder / "app")

    job = sandbox.run("weft", "run", *MPIRUN, "--path", f"/none:{sandbox.path}/far", "-n", 1, "app",
                      "found")

    assert job.stdout == "found\n"
    assert "app" in refusal(sandbox, "weft", "run", "app", status=127)


def test_an_installation_that_the_loader_cannot_be_told_of_is_refused(sandbox):
    weft = installed_at(sandbox.path / "a:colon")

    assert "move Weft" in refusal(sandbox, weft, "run", "true", status=125)
