/* A crash on the way leaves the later records. */
#include "server/db/removal.h"

#include "server/db/db.h"
#include "server/loop/fiber.h"
#include "server/runtime/this_daemon.h"

#define DELETIONS_PER_BATCH 1024

void removal_in_batches(enum table table, uint64_t inode)
{
	struct key next = key_of(table, inode), end = key_after(next);

	for (bool more = true; more; fiber_pace()) {
		struct scan scan;

		scan_init(&scan, next, end);
		for (unsigned count = 0; (more = scan_next(&scan)) && count < DELETIONS_PER_BATCH;
		     count++)
			scan_delete(&scan);
		next.length = 0;
		if (more)
			key_append(&next, scan.key.data, scan.key.bytes);
		scan_fini(&scan);
		db_commit();
		if (more)
			crash_point("repair-batch");
	}
}
