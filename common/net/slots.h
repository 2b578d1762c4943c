/* A connection's bytes in shared memory, for a client and a daemon on one host.
 *
 * The two take turns to send, as they do on any connection, and so share one ring of slots. A slot
 * holds a short head, and then data that is aligned for use in place. Their local socket carries
 * only the bytes that wake a sleeper, and shows when a side has gone.
 *
 * The other side can write all of this memory at any time. So each keeps its own counts, reads what
 * the other says once, and checks it. None of these waits, and one thread at a time may use them.
 */
#pragma once

#include "layout/base.h"

#include <sys/uio.h>

#define SLOTS 4
#define SLOT_HEAD_BYTES (4 * KIB - 8)
#define SLOT_DATA_BYTES (256 * KIB)

/* All zeros is a connection that has none. */
struct slots {
	struct slots_memory *memory;
	int socket_fd;
	bool is_daemon;
	bool is_sending;
	uint32_t next;                /* slot; each turn begins at the first */
	uint32_t spared;              /* slots that its next or present turn leaves out */
	uint32_t published, released; /* of its own slots, and of the other side's */
	bool holds_one;
	struct iovec unread[2]; /* of that one's head and data */
};

/* For the daemon. Returns the memory's descriptor, to pass on and close, or a negative errno. */
MUST_CHECK int slots_create(struct slots *slots, int socket_fd);

/* For the client. Returns 0 or a negative errno. */
MUST_CHECK int slots_attach(struct slots *slots, int socket_fd, int memory_fd);

/* What has been sent and not received is then given up. */
void slots_fini(struct slots *slots);

/* Before a turn to send, which then goes round half of the ring. That halves the pages that a new
 * connection must fault in, but suits only a receiver that is waiting for the data. */
void slots_shorten_queue(struct slots *slots);

struct slot_space {
	uint8_t *head, *data;
};

/* Gives the next slot to fill, the same until it is published. Returns false if none is free. */
bool slots_reserve(struct slots *slots, struct slot_space *space);
void slots_publish(struct slots *slots, size_t head_bytes, size_t data_bytes);

/* Gives the next bytes that lie together. They stay in place until all have been consumed and the
 * next call comes. Returns 0, -EAGAIN, -ECONNRESET or -EBADMSG. */
MUST_CHECK int slots_peek(struct slots *slots, struct iovec *bytes);
void slots_consume(struct slots *slots, size_t bytes);

/* Whether the last of slots_reserve() and slots_peek() should be tried again. */
bool slots_are_ready(const struct slots *slots);

/* Has the other side write to the socket once they are. Returns false if they are already. */
bool slots_prepare_to_sleep(struct slots *slots);

/* Takes the data's pages out of this process's resident memory, until they are next used. */
void slots_unmap_data(const struct slots *slots);
