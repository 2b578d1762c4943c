/* A client's supply of pieces, which piece.h describes. */
#pragma once

#include "layout/base.h"

#include <pthread.h>

#define PIECE_BYTES MIB /* a piece never crosses a multiple of this in its file */

struct piece;

/* Bounds a client's pieces, and so its memory and the connections that they occupy. */
struct piece_pool {
	pthread_mutex_t mutex;
	struct piece *spares;
	unsigned in_use[2]; /* for reading, and for writing */
};

void piece_pool_init(struct piece_pool *pool);
void piece_pool_fini(struct piece_pool *pool);
