/* The flags that describe a new store. */
#include "tools/support/store_flags.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/store/settings.h"

#include <string.h>

static void apply(struct store *store, const char *flag, const char *key, const char *value)
{
	int error = value ? settings_set(store, key, value) : 0;

	if (error)
		command_misused("%s: %s", flag, failure_text(error));
}

static void apply_data(struct store *store, const char *folder)
{
	char absolute[PATH_MAX];
	int error = path_absolute(folder, absolute);

	if (error)
		command_misused("--data: %s", failure_text(error));
	for (size_t end = strlen(absolute); end > 1 && absolute[end - 1] == '/'; end--)
		absolute[end - 1] = '\0';
	apply(store, "--data", "data", absolute);
}

void store_flags_apply(const struct store_flags *given, struct store *store)
{
	apply(store, "-n", "targets", given->targets);
	apply(store, "--stripe-size", "stripe_size", given->stripe_size);
	apply(store, "--stripe-count", "stripe_count", given->stripe_count);
	apply(store, "--lease", "lease_seconds", given->lease);
	if (given->data)
		apply_data(store, given->data);
}
