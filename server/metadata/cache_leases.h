/* Cache leases: what mounts may keep of this target's inodes without asking. A change first recalls
 * those that it would make untrue, from all but the client that makes it. They are kept in memory,
 * and none of these waits. */
#pragma once

#include "server/metadata/holders.h"
#include "server/net/call.h"

/* Gives the session what it can of these leases on an inode that is as it is stored, and sets the
 * flags of those that it then has. */
void cache_leases_grant(const struct session *session, struct inode *inode, uint32_t kinds);

/* Returns 0 if no other client has any of these leases. Otherwise recalls them, and returns
 * STATUS_LATER. The change must then be made, or its holds taken, before the next wait. */
MUST_CHECK int cache_leases_admit(struct call *call, uint64_t inode, uint32_t kinds);

/* Likewise before a change of an entry that leaves the directory's link count alone. */
MUST_CHECK int cache_leases_admit_entry(struct call *call, uint64_t directory);

/* Likewise, and the client that asked for the change is not spared. */
MUST_CHECK int cache_leases_admit_against_all(struct call *call, uint64_t inode, uint32_t kinds);

/* Whether another client may be holding writes back. */
bool cache_leases_have_other_writer(uint64_t inode, uint64_t client);

/* For a change that cannot wait. */
void cache_leases_recall(uint64_t inode, uint32_t kinds, uint64_t spared_client);

/* Recalls leases that nothing waits for. */
void cache_leases_retire(uint64_t inode, uint32_t kinds, uint64_t client);

void cache_leases_release(uint64_t inode, uint32_t kinds, uint64_t client);
void cache_leases_forget(uint64_t number);

/* Encodes the holder's recalls that follow an id. Returns whether all of them fit. */
bool cache_leases_list_recalls(const struct holder *holder, uint64_t after_id,
			       struct codec *output);
void cache_leases_take_answer(struct holder *holder, struct recall answer);

/* Ends a holder with all its leases, or every holder whose term has run out. These commit. */
void cache_leases_end_holder(struct holder *holder);
void cache_leases_expire(void);
