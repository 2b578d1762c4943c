/* Directory entries, by their cookies. Here a directory may be a part of one. */
#pragma once

#include "server/net/call.h"

struct entry {
	char name[NAME_BYTES_MAX + 1];
	struct referent referent;
};

/* Gives an inode of 0 if there is no such entry. Returns false if, besides, the name cannot be
 * made because another one has its hash; the odds are one in 2^63 for each name already there. */
bool entry_get(uint64_t directory, const char *name, struct referent *referent);

/* Adds to the batch. A referent with an inode of 0 removes the entry. */
void entry_put(uint64_t directory, const char *name, struct referent referent);

/* Decodes the value of a record in TABLE_ENTRIES. */
void codec_entry_record(struct codec *codec, void *record);

/* Looks a name up in a directory of this target. Returns 0, with an inode of 0 if the name is not
 * there; STATUS_LATER while a change holds it, or another client may hold new files back;
 * STATUS_SPREAD; or -ESTALE if the directory is gone. */
MUST_CHECK int entry_find(struct call *call, uint64_t directory, const char *name,
			  struct referent *referent);

handler handle_lookup;
handler handle_list;
