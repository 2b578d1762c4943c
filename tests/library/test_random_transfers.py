"""Seeded random transfers through real daemons, against a copy of the file kept in memory."""
from random import Random

import numpy
import pytest

from harness.library import Iovec, Region, array, weft
from type_model import Memory, RandomTypes, random_bytes

FILES_A_BATCH = 10
TRANSFERS_A_FILE = 6
SPAN_BYTES_MAX = 6 << 20


class Transfer:
    """Byte i of the stream moves between memory.bytes[memory.indices[i]] and offsets[i]."""

    suffix = ""

    def perform(self, verb, file, blocking):
        if blocking:
            return getattr(weft, verb + self.suffix)(file, *self.arguments)
        return weft.wait(getattr(weft, f"start_{verb}{self.suffix}")(file, *self.arguments))

    def __repr__(self):
        return f"{type(self).__name__}{self.arguments} to {self.offsets}"


class Contiguous(Transfer):
    def __init__(self, random, _):
        count = random.randint(1, random.choice([100, 20_000, 3 << 20]))
        offset = random.randrange(random.choice([10_000, 2 << 20]))
        self.offsets = numpy.arange(offset, offset + count)
        self.memory = Memory(numpy.arange(count), random.getrandbits(32))
        self.arguments = (self.memory.base, count, offset)


class List(Transfer):
    """Regions in order or not, apart or overlapping, some of them empty."""

    suffix = "_list"

    def __init__(self, random, _):
        longest = random.choice([8, 300, 20_000])
        lengths = [1] + [random.randint(0, longest) for _ in range(random.randrange(200))]
        if random.random() < 0.5:
            starts = self._apart(random, lengths, random.choice([0, 8, 9000]))
        else:
            span = random.choice([20_000, 1 << 20])
            starts = [random.randrange(span) for _ in lengths]
        cuts = sorted(random.randint(0, sum(lengths)) for _ in range(random.randrange(50)))
        pieces = numpy.diff([0, *cuts, sum(lengths)]).tolist()
        places = self._apart(random, pieces[::-1], 40)[::-1]

        self.offsets = self._every_byte(starts, lengths)
        self.memory = Memory(self._every_byte(places, pieces), random.getrandbits(32))
        memory = [(self.memory.base.value + place, piece) for place, piece in zip(places, pieces)]
        self.arguments = (array(Iovec, memory), len(memory),
                          array(Region, list(zip(starts, lengths))), len(starts))

    @staticmethod
    def _apart(random, lengths, widest_gap):
        ends = numpy.cumsum([length + random.randint(0, widest_gap) for length in lengths])
        return (ends - lengths).tolist()

    @staticmethod
    def _every_byte(starts, lengths):
        return numpy.concatenate([numpy.arange(start, start + length)
                                  for start, length in zip(starts, lengths)])


class Typed(Transfer):
    """Most file types ascend and travel as datatypes. The others fall back to lists."""

    suffix = "_typed"

    def __init__(self, random, verb):
        while not self._choose(random, verb):
            pass

    def _choose(self, random, verb):
        file_type = RandomTypes(random, tidy=random.random() < 0.8).make()
        memory_type = RandomTypes(random, tidy=random.random() < 0.5).make(depth=3)
        tiles = 1 + random.randrange(random.choice([100, 30_000, 2 << 20])) // memory_type.size
        start = random.randrange(3 * file_type.size)
        count = tiles * memory_type.size
        if max(tiles * memory_type.extent,
               (start + count) // file_type.size * file_type.extent) > SPAN_BYTES_MAX:
            return False
        displacements = memory_type.stream(0, count)
        if verb == "read" and numpy.bincount(displacements - displacements.min()).max() > 1:
            return False

        view = file_type.view(random.randrange(10_000) - min(0, int(file_type.offsets.min())))
        self.offsets = file_type.stream(start, count) + view.displacement
        self.memory = Memory(displacements, random.getrandbits(32))
        self.arguments = (self.memory.base, tiles, memory_type, view, start)
        self.file_type = file_type
        return True

    def __repr__(self):
        return f"{super().__repr__()} through {self.file_type}"


def check_write(transfer, file, content, blocking):
    """Returns what the file should hold now."""
    content = numpy.pad(content, (0, max(0, transfer.offsets.max() + 1 - len(content))))
    content[transfer.offsets] = transfer.memory.bytes[transfer.memory.indices]

    assert transfer.perform("write", file, blocking) == len(transfer.offsets), transfer
    found = numpy.frombuffer(file.read(len(content) + 1), numpy.uint8)
    assert numpy.array_equal(found, content), transfer
    return content


def check_read(transfer, file, content, blocking):
    past_the_end = numpy.flatnonzero(transfer.offsets >= len(content))
    count = past_the_end[0] if len(past_the_end) else len(transfer.offsets)
    expected = transfer.memory.bytes.copy()
    expected[transfer.memory.indices[:count]] = content[transfer.offsets[:count]]

    assert transfer.perform("read", file, blocking) == count, transfer
    assert numpy.array_equal(transfer.memory.bytes, expected), transfer


@pytest.mark.parametrize("kind, batch", [(Contiguous, 0), (List, 1), (List, 2), (List, 3),
                                         *((Typed, batch) for batch in range(4, 10))])
def test_random_transfers_move_the_bytes_that_the_model_names(client, folder, directory, kind,
                                                              batch):
    for seed in range(batch * FILES_A_BATCH, (batch + 1) * FILES_A_BATCH):
        random = Random(seed)
        content = random_bytes(random.choice([0, 5000, 200_000, 3 << 20]), seed)
        with client.open(f"{folder}/{seed}", stripe_count=random.randint(1, 4),
                         stripe_size=4096 * random.choice([1, 1, 2, 3, 16, 256])) as file:
            file.write(content.tobytes())
            for _ in range(TRANSFERS_A_FILE):
                content = check_write(kind(random, "write"), file, content, random.random() < 0.7)
                check_read(kind(random, "read"), file, content, random.random() < 0.7)

        through_mount = numpy.frombuffer((directory / str(seed)).read_bytes(), numpy.uint8)
        assert numpy.array_equal(through_mount, content), f"seed {seed}"
