/* Descriptions that no daemon may accept, for the decoder's test and for a real daemon's. */
#pragma once

#include "layout/wire/description.h"

#define ZIGZAG(value) ((value) < 0 ? 2 * (uint64_t) - ((value) + 1) + 1 : 2 * (uint64_t)(value))
#define NUMBERS(...) {__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)

/* The numbers are the origin, then nodes as layout/wire/description.c lays them out. */
static const struct malformed_description {
	const char *fault;
	uint64_t numbers[16];
	size_t count;
} malformed_descriptions[] = {
	{"no node", NUMBERS(0)},
	{"unknown kind", NUMBERS(0, 7, 8)},
	{"cut short", NUMBERS(0, SHAPE_BYTES, 8, SHAPE_REPEAT, 4)},
	{"its own child", NUMBERS(0, SHAPE_BYTES, 8, SHAPE_REPEAT, 4, ZIGZAG(16), 2)},
	{"a later child", NUMBERS(0, SHAPE_LIST, 1, 0, 2, SHAPE_BYTES, 8)},
	{"more items than given", NUMBERS(0, SHAPE_LIST, UINT64_MAX, 0, 0, 8)},
	{"overlap", NUMBERS(0, SHAPE_BYTES, 8, SHAPE_REPEAT, 4, ZIGZAG(7), 1)},
	{"descent", NUMBERS(ZIGZAG(999), SHAPE_LIST, 2, 0, 0, 8, ZIGZAG(-20), 0, 9)},
	{"negative origin", NUMBERS(ZIGZAG(-1), SHAPE_BYTES, 64)},
	{"size overflows", NUMBERS(0, SHAPE_BYTES, 8, SHAPE_REPEAT, 1ULL << 61, ZIGZAG(8), 1)},
	{"stride overflows", NUMBERS(0, SHAPE_BYTES, 8, SHAPE_REPEAT, 5, ZIGZAG(1LL << 62), 1)},
	{"origin overflows", NUMBERS(ZIGZAG(INT64_MAX - 4), SHAPE_BYTES, 64)},
};

static inline void malformed_description_encode(struct codec *encoder,
						struct malformed_description malformed)
{
	for (size_t i = 0; i < malformed.count; i++)
		codec_u64(encoder, &malformed.numbers[i]);
}
