"""Seeded random MPI datatypes, with MPI itself as the oracle for where their bytes lie."""
import numpy
from mpi_jobs import MPI

SPAN_MAX = 200_000
LEAVES = [MPI.BYTE, MPI.SHORT, MPI.INT, MPI.DOUBLE, MPI.SHORT_INT, MPI.DOUBLE_INT]
COMBINERS = ["dup", "contiguous", "vector", "hvector", "indexed", "hindexed", "indexed_block",
             "hindexed_block", "struct", "subarray", "darray", "resized"]


class TypeMaker:
    """Ascending types mostly ascend; the others also have negative strides and shuffled blocks."""

    def __init__(self, random, ascending):
        self.random, self.ascending, self.used = random, ascending, set()

    def make(self, depth):
        if depth == 0:
            return self.random.choice(LEAVES)
        combiner = self.random.choice(COMBINERS)
        self.used.add(combiner)
        return getattr(self, combiner)(self.make(depth - 1))

    def number(self, low=1, high=5):
        return self.random.randint(low, high)

    def sign(self):
        return 1 if self.ascending else self.random.choice([1, -1])

    def places(self, spans):
        """Displacements at which blocks of these spans do not meet."""
        places, end = [0] * len(spans), 0 if self.ascending else -self.number(0, 9)
        order = range(len(spans))
        for index in order if self.ascending else self.random.sample(order, len(spans)):
            places[index] = end + self.random.choice([0, 0, 1, 3, 40])
            end = places[index] + spans[index]
        return places

    def lengths(self):
        return [self.number(0, 4) for _ in range(self.number())]

    def dup(self, child):
        return child.Dup()

    def contiguous(self, child):
        return child.Create_contiguous(self.number())

    def vector(self, child):
        length = self.number()
        return child.Create_vector(self.number(1, 40), length,
                                   self.sign() * (length + self.number(1, 5)))

    def hvector(self, child):
        length = self.number()
        return child.Create_hvector(self.number(), length,
                                    self.sign() * (length * child.extent + self.number(1, 5000)))

    def indexed(self, child):
        lengths = self.lengths()
        return child.Create_indexed(lengths, self.places(lengths))

    def hindexed(self, child):
        lengths = self.lengths()
        return child.Create_hindexed(lengths, self.places([n * child.extent for n in lengths]))

    def indexed_block(self, child):
        length = self.number()
        return child.Create_indexed_block(length, self.places([length] * self.number()))

    def hindexed_block(self, child):
        length = self.number()
        return child.Create_hindexed_block(length,
                                           self.places([length * child.extent] * self.number()))

    def struct(self, child):
        children = [child] + [self.make(self.number(0, 1)) for _ in range(self.number(0, 3))]
        lengths = [self.number(0, 3) for _ in children]
        spans = [length * part.extent + abs(part.lb) for length, part in zip(lengths, children)]
        return MPI.Datatype.Create_struct(lengths, self.places(spans), children)

    def order(self):
        return self.random.choice([MPI.ORDER_C, MPI.ORDER_FORTRAN])

    def subarray(self, child):
        sizes = [self.number(1, 8) for _ in range(self.number(1, 3))]
        subsizes = [self.number(1, size) for size in sizes]
        starts = [self.number(0, size - subsize) for size, subsize in zip(sizes, subsizes)]
        return child.Create_subarray(sizes, subsizes, starts, self.order())

    def darray(self, child):
        sizes = [self.number(1, 13) for _ in range(self.number(1, 3))]
        kinds, blocks, grid = zip(*map(self.distribution, sizes))
        ranks = int(numpy.prod(grid))
        return child.Create_darray(ranks, self.number(0, ranks - 1), sizes, kinds, blocks, grid,
                                   self.order())

    def distribution(self, size):
        players = self.number(1, 3)
        return self.random.choice([
            (MPI.DISTRIBUTE_NONE, MPI.DISTRIBUTE_DFLT_DARG, 1),
            (MPI.DISTRIBUTE_BLOCK, MPI.DISTRIBUTE_DFLT_DARG, players),
            (MPI.DISTRIBUTE_BLOCK, -(-size // players) + self.number(0, 2), players),
            (MPI.DISTRIBUTE_CYCLIC, MPI.DISTRIBUTE_DFLT_DARG, players),
            (MPI.DISTRIBUTE_CYCLIC, self.number(1, 4), players)])

    def resized(self, child):
        return child.Create_resized(child.lb - self.number(0, 3), child.extent + self.number(0, 30))


def displacements(datatype, count):
    """Where each byte of count tiles lies, found by sending memory that spells out its places."""
    low = min(datatype.true_lb, 0)
    places = numpy.arange(max(datatype.true_ub, 0) + (count - 1) * datatype.extent - low + 1)
    found = numpy.zeros(count * datatype.size, "i8")
    for shift in (0, 8, 16):
        digits, packed = (places >> shift).astype("u1"), numpy.zeros(len(found), "u1")
        if len(found):
            tiles = datatype.Create_hvector(count, 1, datatype.extent).Commit()
            MPI.COMM_SELF.Sendrecv([digits[-low:], 1, tiles], 0, recvbuf=packed, source=0)
            tiles.Free()
        found |= packed.astype("i8") << shift
    return found + low


def random_type(random, ascending):
    """A type that is not empty and whose tiles do not overlap, and the combiners that made it."""
    while True:
        maker = TypeMaker(random, ascending)
        datatype = maker.make(random.randint(1, 3))
        if not (datatype.size and 0 < datatype.extent < SPAN_MAX > datatype.true_extent
                and datatype.true_extent <= datatype.extent and abs(datatype.true_lb) < SPAN_MAX):
            continue
        places = displacements(datatype.Commit(), 1)
        steps = numpy.diff(places if ascending else numpy.sort(places))
        if (steps > 0).all() and (places[0] >= 0 or not ascending):
            return datatype, maker.used
