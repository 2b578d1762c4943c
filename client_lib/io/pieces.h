/* Pieces: buffers of file data whose transfers are started now and finished later, for write-behind
 * and read-ahead. Between the two, the sockets' own buffers keep the daemons at work. */
#pragma once

#include "layout/base.h"

#include <pthread.h>

#define PIECE_BYTES MIB /* a piece never crosses a multiple of this in its file */

struct piece;
struct inode;

/* Bounds a client's pieces, and so its memory and the connections that they occupy. */
struct piece_pool {
	pthread_mutex_t mutex;
	struct piece *spares;
	unsigned lent[2]; /* for reading, and for writing */
};

void piece_pool_init(struct piece_pool *pool);
void piece_pool_fini(struct piece_pool *pool);

/* How many pieces one file should have under way, to keep all its targets busy. */
unsigned pieces_window(const struct inode *facts);
