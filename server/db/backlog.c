/* A ring of inode numbers that falls back on scanning a table. */
#include "server/db/backlog.h"

void backlog_rescan(struct backlog *backlog)
{
	backlog->complete = false;
	condition_broadcast(&backlog->added);
}

void backlog_add(struct backlog *backlog, uint64_t number)
{
	if (backlog->count == BACKLOG_CAPACITY)
		backlog->complete = false;
	else
		backlog->queue[(backlog->first + backlog->count++) % BACKLOG_CAPACITY] = number;
	condition_broadcast(&backlog->added);
}

static size_t take_from_table(struct backlog *backlog, uint64_t *numbers, size_t capacity)
{
	struct scan scan;
	size_t taken = 0;

	scan_init_table(&scan, backlog->table, backlog->scan_from);
	while (taken < capacity && scan_next(&scan))
		numbers[taken++] = scan.numbers[0];
	scan_fini(&scan);
	backlog->scanning = taken == capacity;
	if (backlog->scanning)
		backlog->scan_from = numbers[taken - 1] + 1;
	return taken;
}

size_t backlog_take(struct backlog *backlog, uint64_t *numbers, size_t capacity)
{
	size_t taken = 0;

	if (!backlog->complete && !backlog->scanning) {
		backlog->complete = backlog->scanning = true;
		backlog->scan_from = 0;
		backlog->count = 0;
	}
	if (backlog->scanning)
		taken = take_from_table(backlog, numbers, capacity);
	for (; taken < capacity && backlog->count > 0; backlog->count--) {
		numbers[taken++] = backlog->queue[backlog->first];
		backlog->first = (backlog->first + 1) % BACKLOG_CAPACITY;
	}
	return taken;
}

void backlog_wait(struct backlog *backlog)
{
	while (backlog->complete && !backlog->scanning && backlog->count == 0)
		condition_wait(&backlog->added, FOREVER);
}
