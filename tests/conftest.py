"""The fixtures that every folder of tests can use."""
import contextlib
import functools

import pytest

from harness.cluster import Cluster
from harness.library import Client
from harness.mpi import MPIS
from harness.programs import run
from harness.sandbox import Sandbox
from harness.slurm import SlurmHosts

pytest_plugins = ["harness.plugin"]


@pytest.fixture
def sandbox():
    """An empty folder. What is started or mounted through it ends with the test."""
    with contextlib.closing(Sandbox()) as made:
        yield made


@pytest.fixture
def new_cluster():
    """Makes clusters that end with the test: new_cluster(targets=2).up()."""
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(contextlib.closing(Cluster(**options)))


@pytest.fixture
def own_cluster(new_cluster):
    """Four fresh targets and a mount, for a test that harms them or needs them empty."""
    return new_cluster().up()


@functools.cache
def _shared_cluster():
    return Cluster().up()


@pytest.fixture
def cluster():
    """Four targets and a mount, shared by the tests that do them no harm."""
    if not _shared_cluster().is_healthy():
        _shared_cluster().close()
        _shared_cluster.cache_clear()
    shared = _shared_cluster()
    mounts_before = shared.mounts()
    yield shared
    for point in set(shared.mounts()) - set(mounts_before):
        shared.run("fusermount3", "-uz", point)


@pytest.fixture
def directory(cluster):
    """An empty directory on the shared cluster's mount, removed after the test."""
    made = cluster.new_directory()
    yield made
    run("rm", "-rf", made)


@pytest.fixture
def client(cluster):
    """A client of the shared cluster, through libweft."""
    with Client(cluster.store) as connected:
        yield connected


@functools.cache
def _shared_slurm():
    return SlurmHosts(3)


@pytest.fixture
def slurm():
    """Slurm on three hosts, with no jobs or files. A test may kill a host."""
    shared = _shared_slurm()
    yield shared
    if shared.is_healthy():
        shared.clear()
    else:
        shared.close()
        _shared_slurm.cache_clear()


@pytest.fixture(params=MPIS, ids=str)
def mpi(request):
    """Each MPI under test. To choose others: parametrize("mpi", [...], ids=str)."""
    return request.param
