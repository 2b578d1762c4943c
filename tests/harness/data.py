"""Seeded bytes to write to files."""
import random


def noise(count, seed=0):
    return random.Random(seed).randbytes(count)
