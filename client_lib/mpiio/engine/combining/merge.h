/* An aggregator's one list call for all the parts of its group. Nothing here calls MPI. */
#pragma once

#include "engine/combining/part.h"

struct group {
	char *slots; /* a part in each */
	uint64_t slot_bytes;
	int members;
	void *scratch; /* with room for one and a half times the slots */
};

struct part *group_part(const struct group *group, int member);

/* Writes just the bytes that the parts name, or reads them. A read cuts each part's count at its
 * first byte past the end of the file. */
int merge_move(struct weft_file *handle, enum direction direction, const struct group *group);
