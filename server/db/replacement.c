/* The steps of a replacement, and what a crash after each leaves:
 *
 *   1. fsck.weft makes the record of the generation, and removes that of the format.
 *      The next start goes on from step 2.
 *   2. The generation is raised, which outdates the old target wherever it may turn up.
 *   3. The old contents are set aside.        After 2 or 3, the next start does both again.
 *   4. An empty target is formatted, as one that is rebuilding. It refuses clients.
 *   5. fsck.weft marks the losses, and ends the rebuilding. Any later repair does what is left. */
#include "server/db/replacement.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/store/generation.h"
#include "server/db/db.h"
#include "server/db/folder.h"
#include "server/db/state.h"
#include "server/runtime/this_daemon.h"

#include <fcntl.h>
#include <stdio.h>

static bool can_be_served(void)
{
	int error = db_open(false);

	if (!error) {
		error = state_load();
		db_close();
	}
	if (error)
		log_line("%s", failure_text(error));
	/* One that was never served is left from an interrupted start. A later Weft can serve one
	 * of a later version. */
	return (!error && state_was_served()) || error == -EPROTONOSUPPORT;
}

static int set_aside(const char *name, uint32_t generation)
{
	char kept[64];

	snprintf(kept, sizeof(kept), SET_ASIDE_FOLDER "/%s.%u", name, generation);
	if (mkdirat(this_daemon.folder_fd, SET_ASIDE_FOLDER, 0700) != 0 && errno != EEXIST)
		return path_failure("make a folder in", this_daemon.path);
	if (renameat(this_daemon.folder_fd, name, this_daemon.folder_fd, kept) != 0 &&
	    errno != ENOENT)
		return path_failure("set aside the contents of", this_daemon.path);
	return 0;
}

int replacement_prepare(uint32_t *generation)
{
	static const char *const contents[] = {METADATA_FOLDER, OBJECTS_FOLDER, DAMAGE_FILE};
	int error = generation_read(this_daemon.store, this_daemon.target, generation);

	if (error || can_be_served())
		return error == -ENOENT ? 0 : error;
	error = generation_write(this_daemon.store, this_daemon.target, ++*generation);
	for (size_t i = 0; i < ARRAY_LENGTH(contents) && !error; i++)
		error = set_aside(contents[i], *generation - 1);
	totals = (struct totals){0};
	if (!error)
		log_line("replacing the target with an empty one");
	return error;
}
