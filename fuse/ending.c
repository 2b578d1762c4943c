/* A mount stays while the job runs on any host: the job may yet start a program on this one. */
#include "fuse/ending.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/process/job.h"
#include "fuse/held.h"
#include "fuse/spares.h"

static uint64_t began_ms;

void ending_begin(void)
{
	if (atomic_exchange(&mount.is_ending, true))
		return;
	began_ms = clock_ms();
	spares_close_all(TARGETS_MAX);
	(void)!held_deliver_all(TARGETS_MAX);
	files_deliver_all(mount.client);
	log_line("SIGTERM: all is delivered; serving until 'weft down', or the users are gone");
}

bool ending_is_due(uint64_t last_request_ms)
{
	bool has_open_files = files_deliver_all(mount.client);
	struct store_use use = admin_ask_use(mount.client, false);

	return use.is_dismissed ||
	       (!has_open_files && !use.awaits_job && !job_goes_on(MAX(began_ms, last_request_ms)));
}
