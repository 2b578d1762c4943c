/* The journal: the batches that RocksDB has not been given yet, in a mapped file. Adding one needs
 * no system call, and it outlives the daemon at once. A power cut leaves the first few, or none.
 *
 * Each filling of the journal has a random id, which RocksDB stores with the batches of the filling
 * before. So only what follows on from RocksDB's contents is ever replayed. */
#pragma once

#include "layout/codec.h"

/* Replays the batches that have this id. After that the journal counts as full. Returns 0, or a
 * negative errno with a failure(). */
MUST_CHECK int journal_open(uint64_t id, void (*replay)(struct blob batch));
void journal_close(void);

/* Returns false if there is no room. */
bool journal_add(struct blob batch);

/* Empties it, for the next filling. */
void journal_restart(uint64_t id);
