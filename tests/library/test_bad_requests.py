"""Daemons check requests for themselves, whatever the client has checked."""
from harness.tree import BUILD


def test_malformed_types_and_overflowing_offsets_are_refused_and_harm_nothing(cluster, client,
                                                                              folder, directory):
    content = bytes(range(256)) * 40
    with client.open(f"{folder}/file", stripe_count=1) as file:
        file.write(content)
    pids = [server["pid"] for server in cluster.status()]

    output = cluster.run(BUILD / "tests/bad_requests", cluster.store, f"{folder}/file",
                         env={"WEFT_TIMEOUT": 10}).stdout

    bad, good = output.splitlines()[:-6], output.splitlines()[-6:]
    assert len(bad) > 40 and [line for line in bad if not line.endswith(": EINVAL")] == []
    assert good == ["READ, well formed: done", "WRITE, well formed: done"] * 3
    assert (directory / "file").read_bytes() == content[:16] + b"replaced" * 3 + content[40:]
    assert [server["pid"] for server in cluster.status()] == pids
