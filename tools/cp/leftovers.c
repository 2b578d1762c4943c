/* The temporary files that a killed copy left in one directory. */
#include "tools/cp/leftovers.h"

#include "common/base/files.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

struct leftover {
	struct leftover *next;
	char name[];
};

static int note_leftover(void *context, const char *name, const struct file_info *file_info)
{
	struct leftovers *leftovers = context;

	(void)file_info;
	if (strncmp(name, TEMPORARY_PREFIX, strlen(TEMPORARY_PREFIX)) != 0)
		return 0;
	struct leftover *leftover = malloc(sizeof(*leftover) + strlen(name) + 1);
	if (!leftover)
		return -ENOMEM;
	memcpy(leftover->name, name, strlen(name) + 1);
	LL_PREPEND(leftovers->list, leftover);
	return 0;
}

void leftovers_init(struct leftovers *leftovers, const struct volume *volume, const char *directory)
{
	*leftovers = (struct leftovers){.volume = volume, .directory = directory};
	volume->calls->list(volume->client, directory, note_leftover, leftovers);
}

void leftovers_fini(struct leftovers *leftovers)
{
	struct leftover *leftover, *next;

	LL_FOREACH_SAFE(leftovers->list, leftover, next)
		free(leftover);
	leftovers->list = NULL;
}

void leftovers_remove(struct leftovers *leftovers, const char *destination)
{
	const struct volume *volume = leftovers->volume;
	char stem[TEMPORARY_STEM_BYTES], path[PATH_MAX];
	const struct leftover *leftover;
	struct file_info file_info;

	if (!leftovers->list)
		return;
	temporary_stem(destination, stem);
	LL_FOREACH(leftovers->list, leftover) {
		if (strncmp(leftover->name, stem, strlen(stem)) == 0 &&
		    path_format(path, "%s/%s", leftovers->directory, leftover->name) == 0 &&
		    volume->calls->stat(volume->client, path, WEFT_NOFOLLOW, &file_info) == 0 &&
		    !temporary_may_be_in_use(leftover->name, &file_info))
			volume->calls->unlink(volume->client, path);
	}
}
