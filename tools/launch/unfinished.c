/* The notes are run/start, a symbolic link to the meeting, and run/check, an empty file.
 * Neither needs a block, so they mostly fit on a full disk. */
#include "tools/launch/unfinished.h"

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/store/meeting.h"
#include "common/store/process_list.h"

#include <sys/stat.h>
#include <unistd.h>

#define LOOK_EVERY_US 5000

static bool start_path(const struct store *store, char path[PATH_MAX])
{
	return path_format(path, "%s/run/start", store->path) == 0;
}

void unfinished_forget_start(const struct store *store)
{
	char path[PATH_MAX];

	if (start_path(store, path))
		unlink(path);
}

void unfinished_note_start(const struct store *store, const char *meeting)
{
	char path[PATH_MAX];

	unfinished_forget_start(store);
	if (start_path(store, path))
		(void)!symlink(meeting, path);
}

/* A rank lists itself before it looks for the meeting, so one that comes later does nothing. */
bool unfinished_call_off_start(const struct store *store, uint32_t timeout_ms)
{
	uint64_t deadline_ms = clock_ms() + timeout_ms;
	char path[PATH_MAX], meeting[PATH_MAX] = "";

	if (!start_path(store, path) || readlink(path, meeting, sizeof(meeting) - 1) < 0)
		return false;
	meeting_remove_if_own(meeting);
	while ((process_list_signal(store, ROLE_STARTING_RANK, 0) > 0 ||
		process_list_find_other_host(store, ROLE_STARTING_RANK, NULL)) &&
	       clock_ms() < deadline_ms)
		usleep(LOOK_EVERY_US);
	return true;
}

static bool check_path(const struct store *store, char path[PATH_MAX])
{
	return path_format(path, "%s/run/check", store->path) == 0;
}

void unfinished_note_check(const struct store *store)
{
	char path[PATH_MAX];

	if (check_path(store, path))
		mknod(path, S_IFREG | 0644, 0);
}

void unfinished_forget_check(const struct store *store)
{
	char path[PATH_MAX];

	if (check_path(store, path))
		unlink(path);
}

bool unfinished_has_check(const struct store *store)
{
	char path[PATH_MAX];

	return check_path(store, path) && access(path, F_OK) == 0;
}
