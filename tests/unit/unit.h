/* cmocka, with the headers that must come before it, and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* SplitMix64: the same sequence from a seed on every machine. */
static inline uint64_t random_next(uint64_t *seed)
{
	uint64_t value = *seed += 0x9e3779b97f4a7c15;

	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
	value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
	return value ^ (value >> 31);
}

/* A number in [low, high]. */
static inline int64_t random_between(uint64_t *seed, int64_t low, int64_t high)
{
	return low + (int64_t)(random_next(seed) % ((uint64_t)(high - low) + 1));
}
