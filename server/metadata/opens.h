/* Which clients have which of this target's files open. Kept in memory only: after a restart the
 * clients reclaim what they had. */
#pragma once

#include "server/loop/fiber.h"
#include "server/metadata/file_locks.h"
#include "server/sessions/sessions.h"

struct handle_counts {
	unsigned all, writing;
};

struct open_file {
	uint64_t inode;
	uint64_t first_writer; /* a client */
	bool several_writers;  /* have had it open, at once or in turn, since it was first opened */
	struct handle_counts handles;
	struct file_locks locks;
	bool counters_counted;
	uint32_t counter_count; /* kept by inode_values.c */
	UT_hash_handle hh;
};

/* NULL if no one has the file open. Valid until the next wait. */
struct open_file *open_file_find(uint64_t inode);

bool open_file_has_client(const struct open_file *file, const struct session *session);

/* Those of the clients other than this one, which may be NULL. */
struct handle_counts open_file_handles_of_others(const struct open_file *file,
						 const struct session *session);

bool opens_have_room(void);

/* Notes a handle, unless it is known, and commits. Returns 0 or -EMFILE. */
MUST_CHECK int opens_add(struct session *session, uint64_t id, uint64_t inode, uint32_t access);

/* Closes the handles of a client that did not do so itself. */
void opens_drop_session(struct session *session);

/* Returns 0 if a grant on one of this target's files still holds, -EACCES, or STATUS_LATER. */
MUST_CHECK int opens_check_grant(struct grant grant);

handler handle_open;
handler handle_close;
handler handle_check_ticket;
