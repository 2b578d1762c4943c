"""What nobody changes is not asked for again."""
import sys
import time

from harness.programs import run

PACKAGES, MODULES = 30, 99  # with each package's __init__.py, 3,000 files
REQUESTS_MAX = 60
PAST_A_LEASE_TERM_SECONDS = 2.5  # and so past the kernel's time-outs

IMPORT = f"""
import importlib, importlib.util, os
for package in range({PACKAGES}):
    for module in range({MODULES}):
        importlib.import_module(f"package_{{package}}.module_{{module}}")
        assert not os.path.exists(f"package_{{package}}/missing_{{module}}")
    assert not importlib.util.find_spec(f"package_{{package}}.missing")
print(package, module)
"""


def make_repository(tree):
    for package in range(PACKAGES):
        (folder := tree / f"package_{package}").mkdir(parents=True)
        (folder / "__init__.py").write_text("# " * (package % 3))
        for module in range(MODULES):
            (folder / f"module_{module}.py").write_text("VALUE = 1\n")
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run("git", "-C", tree, "-c", "user.name=Test", "-c", "user.email=test@example.org",
            *command)


def test_a_second_pass_over_a_tree_sends_next_to_no_requests(own_cluster, tmp_path):
    make_repository(tmp_path / "tree")
    run("cp", "-a", tmp_path / "tree", own_cluster.mount)
    run("git", "-C", own_cluster.mount / "tree", "status")  # it records the new inodes
    commands = {"git": ["git", "--no-optional-locks", "status"], "find": ["find", "-ls"],
                "python": [sys.executable, "-B", "-c", IMPORT]}
    trees = {name: own_cluster.add_mount() / "tree" for name in commands}
    first = {name: run(*command, cwd=trees[name]).stdout for name, command in commands.items()}

    def pass_again(name):
        with own_cluster.counting() as counts:
            output = run(*commands[name], cwd=trees[name]).stdout
        assert output.count("\n") == first[name].count("\n")
        return counts.requests

    # A daemon that a busy machine holds up for a whole term voids its leases.
    for _ in range(3):
        time.sleep(PAST_A_LEASE_TERM_SECONDS)
        requests = {name: pass_again(name) for name in commands}
        if max(requests.values()) < REQUESTS_MAX:
            break

    assert max(requests.values()) < REQUESTS_MAX, requests
