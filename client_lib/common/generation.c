/* The record is one decimal number. */
#include "client_lib/common/generation.h"

#include "client_lib/common/failure.h"
#include "client_lib/common/files.h"
#include "client_lib/common/size.h"
#include "client_lib/common/text.h"

#include <stdio.h>

int generation_read(const struct store *store, uint32_t target, uint32_t *generation)
{
	char path[PATH_MAX], text[32];
	int error = path_format(path, "%s/replaced/%u", store->path, target);

	*generation = 0;
	if (!error)
		error = (int)MIN(file_read(path, text, sizeof(text)), 0);
	if (!error && count_parse(text_trim(text), 0, GENERATION_MAX, generation) != 0)
		return failure(-EINVAL,
			       "%s is damaged; it should say how often target %u was replaced",
			       path, target);
	return error;
}

int generation_write(const struct store *store, uint32_t target, uint32_t generation)
{
	char folder[PATH_MAX], path[PATH_MAX], text[16];
	int error = path_format(folder, "%s/replaced", store->path);

	if (generation > GENERATION_MAX)
		return failure(-EOVERFLOW, "a target can be replaced %d times at most",
			       GENERATION_MAX);
	if (!error)
		error = path_format(path, "%s/%u", folder, target);
	if (!error)
		error = folder_make(folder, 0755);
	snprintf(text, sizeof(text), "%u\n", generation);
	return error ? error : file_replace(path, text, 0644);
}
