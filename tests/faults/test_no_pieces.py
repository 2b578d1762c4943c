"""A mount that can get no buffers for write-behind and read-ahead still moves the right bytes."""
import os
import random
import resource
from concurrent.futures import ThreadPoolExecutor

from aftermath import KIB, MIB

from harness.data import noise
from harness.interposer import Interposer

DATA = noise(6 * MIB + 1)


def write_and_read_back(path):
    """A stream, and then writes that overlap each other. Returns what the file should hold."""
    model, chance = bytearray(DATA), random.Random(1)
    with open(path, "wb", buffering=0) as file:
        file.write(DATA)
        for _ in range(100):
            offset, data = chance.randrange(MIB, 2 * MIB), chance.randbytes(100 * KIB)
            os.pwrite(file.fileno(), data, offset)
            model[offset:offset + len(data)] = data
    assert path.read_bytes() == model
    return model


def pieces_in(process):
    return [mapping for mapping in process.memory_maps(False)
            if mapping.path.split()[:1] == ["/memfd:weft"]]


def test_without_memory_it_does_without_pieces_until_there_is_some(new_cluster, tmp_path):
    interposer = Interposer(tmp_path)
    cluster = new_cluster(targets=2, env=interposer.env).up()

    with interposer.failing("pieces"):
        model = write_and_read_back(cluster.mount / "file")
    assert interposer.count("failed-pieces") > 100 and not pieces_in(cluster.mount_process())
    assert (cluster.add_mount() / "file").read_bytes() == model

    (cluster.mount / "later").write_bytes(DATA)
    assert pieces_in(cluster.mount_process())


def test_without_descriptors_its_callers_share_the_connections_that_it_has(new_cluster):
    cluster = new_cluster(targets=2).up()
    process = cluster.mount_process()
    with open(cluster.mount / "first", "wb") as file:
        os.posix_fallocate(file.fileno(), 0, 2 * MIB)  # connects to both targets
    _, most = process.rlimit(resource.RLIMIT_NOFILE)
    used = {int(name) for name in os.listdir(f"/proc/{process.pid}/fd")}
    process.rlimit(resource.RLIMIT_NOFILE, (min(set(range(len(used) + 1)) - used), most))

    names = ["a", "b", "c", "d"]
    with ThreadPoolExecutor(len(names)) as pool:
        models = list(pool.map(write_and_read_back, [cluster.mount / name for name in names]))

    assert not pieces_in(process) and "failed" not in cluster.logs()
    other = cluster.add_mount()
    assert all((other / name).read_bytes() == model for name, model in zip(names, models))
