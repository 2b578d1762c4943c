/* The exclusion lasts as long as its holder stays connected, so a killed fsck.weft leaves none. */
#include "server/check/exclusion.h"

#include "server/db/state.h"
#include "server/objects/object.h"
#include "server/sessions/sessions.h"

static uint64_t holder; /* a client, or 0 */

static bool is_in_force(void)
{
	const struct session *session = holder ? session_find(holder) : NULL;

	if (!session || session->connections == 0)
		holder = 0;
	return holder != 0;
}

bool exclusion_is_held_by(const struct call *call)
{
	return holder == call->session->client;
}

int exclusion_admit(const struct call *call)
{
	static bool explained;
	uint32_t operation = call->request.operation;

	if (!call->session || operation < OP_LOOKUP || operation >= OP_INSPECT ||
	    exclusion_is_held_by(call))
		return 0;
	if (is_in_force())
		return STATUS_LATER;
	if (!state_is_rebuilding())
		return 0;
	if (!explained)
		log_line("refusing clients: this target replaces a lost one, and fsck.weft -y has "
			 "yet to finish that");
	explained = true;
	return -EIO;
}

static uint64_t edits(void)
{
	return db_edits(TABLE_INODES) + db_edits(TABLE_ENTRIES) + db_edits(TABLE_INODE_VALUES) +
	       db_edits(TABLE_ORPHANS) + this_daemon.counters.bytes_written;
}

int handle_inspect(struct call *call)
{
	if (call->request.inspect.exclusive && !exclusion_is_held_by(call)) {
		if (sessions_connected() > 1)
			return -EBUSY;
		holder = call->session->client;
	}
	call->reply.inspection = (struct inspection){
		.run = this_daemon.run,
		.edits = edits(),
		.rebuilding = state_is_rebuilding(),
		.next_counter = totals.next_counter,
		.inodes = totals.inodes,
		.orphans = totals.orphans,
		.object_bytes = objects_bytes(),
	};
	return 0;
}
