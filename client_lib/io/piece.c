/* The pool of pieces, and running a queue's calls as one list. */
#include "client_lib/io/piece.h"

#include "client_lib/common/buffer.h"
#include "client_lib/common/clock.h"

#include <stdlib.h>
#include <utlist.h>

#define PIECES_LENT_MAX 64 /* for each direction */
#define WINDOW_PIECES_MIN 4
#define WINDOW_PIECES_MAX 32

void piece_pool_init(struct piece_pool *pool)
{
	*pool = (struct piece_pool){0};
	pthread_mutex_init(&pool->mutex, NULL);
}

void piece_pool_fini(struct piece_pool *pool)
{
	struct piece *piece, *next;

	LL_FOREACH_SAFE(pool->spares, piece, next)
		free(piece->data);
	pthread_mutex_destroy(&pool->mutex);
}

unsigned pieces_window(const struct inode *facts)
{
	uint64_t stripe_bytes = facts->striping.strip_bytes * facts->striping.object_count;

	return (unsigned)MIN(MAX(2 * stripe_bytes / PIECE_BYTES, WINDOW_PIECES_MIN),
			     WINDOW_PIECES_MAX);
}

/* A piece lies right behind its data. */
static struct piece *piece_allocate(void)
{
	uint8_t *data = buffer_new(PIECE_BYTES + sizeof(struct piece));

	return data ? (struct piece *)(data + PIECE_BYTES) : NULL;
}

struct piece *piece_new(struct weft *client, bool writing, uint64_t offset)
{
	struct piece_pool *pool = &client->pieces;
	struct piece *piece = NULL;

	pthread_mutex_lock(&pool->mutex);
	if (pool->lent[writing] < PIECES_LENT_MAX) {
		piece = pool->spares;
		if (piece)
			pool->spares = piece->next;
		else
			piece = piece_allocate();
		pool->lent[writing] += piece != NULL;
	}
	pthread_mutex_unlock(&pool->mutex);
	if (piece)
		*piece = (struct piece){offset, .born_us = clock_us(), .writing = writing,
					.data = (uint8_t *)piece - PIECE_BYTES};
	return piece;
}

void piece_free(struct weft *client, struct piece *piece)
{
	struct piece_pool *pool = &client->pieces;

	fanout_fini(&piece->fanout);
	transfer_fini(&piece->transfer);
	pthread_mutex_lock(&pool->mutex);
	pool->lent[piece->writing]--;
	LL_PREPEND(pool->spares, piece);
	pthread_mutex_unlock(&pool->mutex);
}

int piece_start(struct piece *piece, struct open_inode *file, const struct inode *facts)
{
	int error = transfer_init_contiguous(&piece->transfer, file, piece->writing, piece->data,
					     piece->bytes, piece->offset);

	if (!error)
		error = transfer_plan(&piece->transfer, facts, &piece->fanout);
	piece->started = !error;
	return error;
}

bool piece_is_done(const struct piece *piece)
{
	for (uint32_t i = 0; i < piece->fanout.count; i++)
		if (piece->fanout.branches[i].call.state != CALL_DONE)
			return false;
	return piece->started;
}

static struct call *last_call(const struct piece *piece)
{
	return &piece->fanout.branches[piece->fanout.count - 1].call;
}

int piece_result(const struct piece *piece)
{
	return calls_result(fanout_calls(&piece->fanout), last_call(piece)->next);
}

/* The started pieces come first in a queue. */
static struct call *chain_calls(struct piece *queue)
{
	for (struct piece *piece = queue; piece && piece->started; piece = piece->next)
		last_call(piece)->next = piece->next ? fanout_calls(&piece->next->fanout) : NULL;
	return queue ? fanout_calls(&queue->fanout) : NULL;
}

void pieces_nudge(struct piece *queue)
{
	struct call *calls = chain_calls(queue);

	if (calls)
		calls_nudge(calls);
}

int pieces_wait(struct piece *queue, const struct piece *last)
{
	struct call *calls = chain_calls(queue);

	return calls_wait(calls, last_call(last)->next);
}
