/* Opening, unsealing and sealing objects; object.h says what a seal is. All may wait, and return 0
 * or a negative errno. */
#pragma once

#include "server/db/backlog.h"
#include "server/objects/object.h"

/* The sealer's work. */
extern struct backlog unsealed_objects;
void object_queue_for_sealing(struct object *object);

/* Readies a locked object for use: recovers it if a crash left it unsealed, and notices if its file
 * has been lost or shortened. Call it once for each request. */
MUST_CHECK int object_open(struct object *object);

/* Call before changing bytes [start, end) of a locked, opened object. Creates it if need be. */
MUST_CHECK int object_unseal(struct object *object, uint64_t start, uint64_t end);

/* Waits until the data that an object holds is on the disk. */
MUST_CHECK int object_sync_data(struct object *object);

/* Records the seal of a locked object that has not changed since its data was synced. */
void object_seal(struct object *object);

/* Syncs an object that the caller has not locked, and seals it unless it changes meanwhile. The
 * caller syncs the database. */
MUST_CHECK int object_sync(struct object *object);
