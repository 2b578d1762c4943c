/* The record is one decimal number. */
#include "common/store/generation.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/base/size.h"
#include "common/base/text.h"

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
	char text[16];

	if (generation > GENERATION_MAX)
		return failure(-EOVERFLOW, "a target can be replaced %d times at most",
			       GENERATION_MAX);
	snprintf(text, sizeof(text), "%u\n", generation);
	return store_write_record(store, "replaced", target, text);
}
