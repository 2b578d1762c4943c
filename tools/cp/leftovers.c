/* The temporary files that a killed copy left in one directory. */
#include "tools/cp/leftovers.h"

#include "common/base/files.h"

#include <argz.h>
#include <stdlib.h>
#include <string.h>

static int note_leftover(void *context, const char *name, const struct file_info *file_info)
{
	struct leftovers *leftovers = context;

	(void)file_info;
	if (!is_temporary(name))
		return 0;
	return -argz_add(&leftovers->names, &leftovers->names_bytes, name);
}

void leftovers_init(struct leftovers *leftovers, const struct volume *volume, const char *directory)
{
	*leftovers = (struct leftovers){.volume = volume, .directory = directory};
	volume->calls->list(volume->client, directory, note_leftover, leftovers);
}

void leftovers_fini(struct leftovers *leftovers)
{
	free(leftovers->names);
}

void leftovers_remove(struct leftovers *leftovers, const char *destination)
{
	const struct volume *volume = leftovers->volume;
	char stem[TEMPORARY_STEM_BYTES], path[PATH_MAX];
	struct file_info file_info;

	if (!leftovers->names)
		return;
	temporary_stem(destination, stem);
	for (char *name = NULL;
	     (name = argz_next(leftovers->names, leftovers->names_bytes, name));) {
		if (strncmp(name, stem, strlen(stem)) == 0 &&
		    path_format(path, "%s/%s", leftovers->directory, name) == 0 &&
		    volume->calls->stat(volume->client, path, WEFT_NOFOLLOW, &file_info) == 0 &&
		    !temporary_may_be_in_use(name, &file_info))
			volume->calls->unlink(volume->client, path);
	}
}
