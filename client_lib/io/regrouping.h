/* Transfers that turn an array of structures into one array for each field, as checkpoints do.
 * Packing those a part of the stream at a time would fetch all the structures once for each field.
 * So they are packed or unpacked in one go, through a buffer. */
#pragma once

#include "client_lib/net/flow.h"
#include "layout/datatype/walk.h"

struct regrouping {
	const struct memory *scattered;
	struct memory packed; /* stands in for it in the transfer */
};

/* Returns false if the memory is not of that kind, or there is no buffer to be had. Otherwise it
 * needs regrouping_fini(). */
bool regrouping_init(struct regrouping *regrouping, const struct memory *scattered);
void regrouping_fini(struct regrouping *regrouping);

/* Copies the first bytes of the stream into the buffer, or out of it. */
void regrouping_copy(const struct regrouping *regrouping, uint64_t bytes,
		     enum copy_direction direction);
