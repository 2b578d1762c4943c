/* What a client knows of a regular file while it has it open, shared by all its handles. */
#pragma once

#include "client_lib/client.h"
#include "layout/containers/hash.h"

#include "client_lib/net/fencing.h"

struct object_state {
	uint64_t verifier; /* of the writes that are not known to be synced, or 0 */
	uint64_t written_us;
	uint64_t writes;
	bool knows_allocation;
	uint64_t allocated_bytes;
};

struct open_inode;

/* Kept by io/write_behind.c. */
struct write_behind {
	pthread_mutex_t mutex;
	struct piece *queue; /* oldest first; no two overlap */
	atomic_uint count;
	void (*drop_queue)(struct open_inode *file); /* set whenever the queue has a piece */
};

/* The mutexes are taken in the order write_behind.mutex, home_mutex, update_mutex, mutex. */
struct open_inode {
	struct weft *client;
	uint64_t number;
	struct file_lease lease;
	uint64_t reclaimed_run; /* the upkeep thread's: the last of the home's runs that it told */

	/* Under the client's inodes_mutex */
	unsigned references;
	bool listed;
	struct hash_link hashed;

	/* Never held over a wait */
	pthread_mutex_t mutex;
	struct inode inode; /* the latest from its home, with the largest size known in its epoch */
	uint64_t buffered_end; /* of what write-behind has yet to deliver */
	uint64_t buffered_bytes;
	uint64_t appended_end; /* of the appends that the mount holds back, or 0 */
	struct timestamp written_at;
	uint64_t writes, published_writes;
	uint64_t data_version; /* changes when what was read ahead may be out of date */
	int failure;           /* the last write that was lost after it had been accepted */
	uint64_t failures;

	/* Held while the home is told of a change to these */
	pthread_mutex_t home_mutex;
	struct weft_file *handles;
	struct lock_set locks;
	struct lock_set unwanted; /* that the home may hold although they were not to be */
	atomic_uint_least64_t write_lease;
	atomic_bool has_written; /* the layout must stay */

	pthread_mutex_t update_mutex; /* held while the home is told of writes */

	struct write_behind write_behind;
	struct object_state objects[]; /* under mutex */
};

/* Finds or makes the state for a file that has just been opened, and takes a reference. */
MUST_CHECK int open_inode_get(struct weft *client, const struct node_reply *opened,
			      struct open_inode **result);

/* Like open_inode_find(), but also finds a file whose lease is lost and that has not been opened
 * since. */
struct open_inode *open_inode_find_even_lost(struct weft *client, uint64_t number);

/* Takes a reference to each, and returns an array to free() that ends with NULL, or NULL. */
struct open_inode **open_inodes_list(struct weft *client);

/* Returns 0, or -EIO with a failure() if the lease under which the file was opened is lost. */
MUST_CHECK int open_inode_check(struct open_inode *file);

/* One call to the file's home, under its lease. The request's inode is filled in. */
MUST_CHECK int open_inode_call(struct open_inode *file, struct request request, union reply *reply);

/* Takes in an inode from its home, and replaces it with the view. */
void open_inode_merge(struct open_inode *file, struct inode *inode);

#define TEND_DELAY_US 200000 /* between two of the upkeep thread's passes over the files */

/* Says that some file has buffered writes or unwanted locks. */
void open_inodes_ask_for_tending(struct weft *client);

uint64_t open_inode_data_version(struct open_inode *file);
void open_inode_outdate(struct open_inode *file);
