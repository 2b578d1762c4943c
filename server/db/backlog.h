/* Inode numbers that wait for background work. A table of the database is the lasting list; a
 * bounded queue saves scanning it, except after a start or an overflow. */
#pragma once

#include "server/db/db.h"
#include "server/loop/fiber.h"

#define BACKLOG_CAPACITY 65536

/* Start with one that has only its table set. A number may come out twice, or after its key has
 * left the table. */
struct backlog {
	enum table table;
	bool complete; /* all that needs work is in the queue, or still ahead of the scan */
	bool scanning;
	uint64_t scan_from;
	size_t first, count;
	uint64_t queue[BACKLOG_CAPACITY];
	struct condition added;
};

void backlog_add(struct backlog *backlog, uint64_t number);

/* Has the whole table looked at again. */
void backlog_rescan(struct backlog *backlog);

/* Returns how many numbers it has stored; 0 if there are none for now. */
size_t backlog_take(struct backlog *backlog, uint64_t *numbers, size_t capacity);

/* Waits until there may be something to take. */
void backlog_wait(struct backlog *backlog);
