"""Hosts as people type them, and as PBS, LSF and Grid Engine list them."""
import contextlib
import os
import re

import pytest

from harness.hosts import Hosts
from harness.launchers import MPIRUNS, put_first_in_path
from outcomes import refusal


@pytest.fixture
def hosts():
    with contextlib.closing(Hosts(3, user="nobody")) as made:
        yield made


def homes(hosts):
    return [server["host"] for server in hosts.status()]


def attempt(sandbox, text, *flags, env=None):
    """What `weft up` says, with the text in the file `hosts`, and an ssh that reaches nothing."""
    (sandbox.path / "hosts").write_bytes(text.encode())
    return refusal(sandbox, "weft", "up", "store", "--launcher", "ssh", *flags,
                   env={"WEFT_SSH": "/bin/false", **(env or {})})


def hosts_tried(said):
    return " ".join(re.findall(r"^weft up: host (\S+): ssh exited", said, re.M))


@pytest.mark.parametrize("text, expected", [
    ("\ufeff# the job\r\n\r\nb slots=4 max_slots = 8\r\n  a:2 # fast\r\nB\r\na\tslots=1", "b a"),
    ("a np=4\nb\n", "a b"),
    ("a 4 all.q@a UNDEFINED\nb.example 2 all.q@b.example <NULL>\n", "a b.example"),
    ("a 4 queue UNDEFINED\r\nb\t2\tqueue\t0,0:0,1\r\nc 1 queue 0-3 \r\n", "a b c"),
    ("a 4 all.q@a.example 2\nb 1 all.q@b\n", "a b"),
    ("a 4\nb 2 c 2\n", "a b c"),
    ("a 4 me@b 2\n", "a me@b"),
    ("me@a\nfirst.last@b:2\n_me@realm@c slots=2\na\nyou@a\n", "me@a first.last@b _me@realm@c"),
])
def test_a_host_file_gives_each_host_once_and_in_order(sandbox, text, expected):
    assert hosts_tried(attempt(sandbox, text, "--hostfile", "hosts")) == expected


@pytest.mark.parametrize("text, advice", [
    ("a\nb slot=2\n", "line 2: unknown key 'slot'; did you mean 'slots'?"),
    ("a1,2,3\n", "'2' is not a host name"),
    ("a 4 b\n", "did you mean 'slots=4'?"),
    ("a 4 b c\n", "did you mean 'slots=4'?"),
    ("a 4 all.q@a UNDEFINED b\n", "did you mean 'slots=4'?"),
    ("node[1-4]\n", "does, or give no hosts"),
    ("a;b\n", "'a;b' is not a host name"),
    ("ab\u00a0\n", "its byte 3 is not ASCII"),
    ("a user=me\n", "write 'me@' before the host"),
    ("-x\n", "'-x' is not a host name"),
    ("me@-x\n", "'me@-x' is not a host name"),
    ("me@\n", "'me@' is not a host name"),
    ("@a\n", "'@a' is not a host name"),
    ("a" * 120, "is longer than the 119 bytes"),
    ("# none\n", "names no host"),
    ("a\0\n\0", "is not UTF-8 text"),
], ids=lambda text: text[:24])
def test_a_bad_host_file_is_named_and_nothing_is_made(sandbox, text, advice):
    assert advice in attempt(sandbox, text, "--hostfile", "hosts")
    assert os.listdir(sandbox.path) == ["hosts"]


@pytest.mark.parametrize("variable, value, text", [
    ("PBS_NODEFILE", "hosts", "b\nb\na\na\n"),
    ("LSB_DJOB_HOSTFILE", "hosts", "b\nb\na\na\n"),
    ("LSB_MCPU_HOSTS", "b 2 a 2 ", ""),
    ("LSB_HOSTS", "b b a a", ""),
    ("PE_HOSTFILE", "hosts", "b 2 all.q@b UNDEFINED\na 2 all.q@a UNDEFINED\n"),
])
def test_a_schedulers_hosts_apply_unless_others_are_named(sandbox, variable, value, text):
    assert hosts_tried(attempt(sandbox, text, env={variable: value})) == "b a"
    assert hosts_tried(attempt(sandbox, text, "--hosts", "c", env={variable: value})) == "c"


def test_a_schedulers_missing_host_file_is_named(sandbox):
    assert re.search("PBS_NODEFILE: .*gone: No such file",
                     attempt(sandbox, "", env={"PBS_NODEFILE": "gone"}))


def test_a_job_runs_on_its_own_hosts_and_not_on_the_stores_last(hosts):
    (hosts.home / "slots").write_text("node3 4 all.q@node3 UNDEFINED\nnode2 4 queue UNDEFINED\n")
    hosts[0].run("weft", "up", "store", env={"PE_HOSTFILE": "slots"})
    assert homes(hosts) == ["node3", "node2", "node3", "node2"]
    hosts.down()

    hosts[0].run("weft", "up", "store", env={"LSB_MCPU_HOSTS": "node1 8"})
    assert homes(hosts) == ["node1"] * 4


@pytest.mark.parametrize("launcher", [*MPIRUNS, "ssh"])
def test_each_launcher_logs_in_as_the_user_of_a_host_file(hosts, launcher):
    logins, ssh = hosts.home / "logins", hosts.home / "login"
    ssh.write_text(f"""#!/bin/sh
        if [ "$1" = -l ]; then login=$2@$3; shift 3; else login=$1; shift; fi
        echo $login >>{logins}
        exec {hosts.env["WEFT_SSH"]} ${{login#*@}} "$@"
        """)
    ssh.chmod(0o755)
    hosts.env.update({name: ssh for name, value in hosts.env.items()
                      if value == hosts.env["WEFT_SSH"]})
    if launcher in MPIRUNS:
        put_first_in_path(hosts, launcher)
    (hosts.home / "my hosts").write_text("me@node1\nfirst.last@node2 slots=2\nnode3\n")

    def logins_of(*command):
        hosts[0].run("weft", *command, "--launcher", "mpirun" if launcher in MPIRUNS else "ssh")
        found = set(logins.read_text().split())
        logins.unlink()
        return found

    expected = {"first.last@node2", "node3"}
    assert logins_of("up", "store", "--hostfile", "my hosts") == expected
    assert homes(hosts) == ["node1", "node2", "node3", "node1"]
    assert logins_of("down", "store") == expected
