/* The daemon's end of connections through shared memory. Functions that may wait return 0, or a
 * negative errno after which the connection is good for nothing. */
#pragma once

#include "common/net/slots.h"

/* All zeros is a connection that has none. */
struct shared {
	struct slots slots;
	bool is_resident;
	struct shared *prev, *next;
};

/* Returns a socket for this host's clients, or -1 if there is to be none. */
int shared_listen(void);

/* Its name, for a caller that would like to use it; 0 if it should stay where it is. */
uint64_t shared_offer(void);

/* Like slots_create(). */
MUST_CHECK int shared_create(struct shared *shared, int socket_fd);
void shared_fini(struct shared *shared);

/* slots_peek() and slots_reserve() that wait. A caller who is expected is looked out for. */
MUST_CHECK int shared_peek(struct shared *shared, struct iovec *bytes);
MUST_CHECK int shared_reserve(struct shared *shared, struct slot_space *space);

/* Says that the slots' data is about to be used. */
void shared_touch(struct shared *shared);
