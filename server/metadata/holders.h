/* The mounts that may hold cache leases here. One poll keeps all of a holder's leases. */
#pragma once

#include "layout/containers/hash.h"
#include "server/loop/fiber.h"

struct holder {
	uint64_t client;
	uint64_t token; /* tells it from the client's earlier holders, whose leases are void */
	uint64_t until_ms;
	bool is_inherited; /* it may still trust leases of this daemon's predecessor */

	/* Kept by cache_leases.c */
	struct hash leases;             /* by inode, the oldest first */
	struct pending_recall *recalls; /* by id */
	size_t recall_count;
	uint64_t last_recall_id;
	uint64_t name_recalled_ms; /* when a change last needed one */
	uint32_t recalls_ahead;

	struct hash_link hashed;
};

extern struct hash holders;

/* Loads the predecessor's holders. */
void holders_start(void);

/* Whether those may still trust its leases. */
bool holders_are_inherited(void);

/* NULL if there is none. Valid until the next wait. */
struct holder *holder_find(uint64_t client);

/* Finds or makes a holder, and lets it trust its leases for a term from now. May commit. */
struct holder *holder_renew(uint64_t client);

bool holder_has_lapsed(const struct holder *holder);

/* It must have no leases left. Commits. */
void holder_free(struct holder *holder);

/* On which a client's poll waits. Clients share them. */
struct condition *holder_condition(uint64_t client);
void holders_wake_all(void);
