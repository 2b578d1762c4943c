/* What the benchmark's C programs share: a clock, data that can be checked, and their one line of
 * output. */
#pragma once

#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MIB ((size_t)1 << 20)

static inline double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The same bytes in every run, with no period. The caller frees them. */
static inline char *noise_new(size_t bytes)
{
	uint64_t *words = aligned_alloc(4096, bytes);
	uint64_t state = 1;

	if (!words)
		err(1, "cannot allocate %zu bytes", bytes);
	for (size_t i = 0; i < bytes / sizeof(*words); i++)
		words[i] = state = state * 6364136223846793005 + 1442695040888963407;
	return (char *)words;
}

static inline void print_result(size_t operations, size_t bytes, double seconds)
{
	printf("{\"operations\": %zu, \"bytes\": %zu, \"seconds\": %.9f}\n", operations, bytes,
	       seconds);
}
