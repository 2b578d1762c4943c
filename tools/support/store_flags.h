/* The flags that describe a new store, which mkfs.weft and weft up share. */
#pragma once

#include "common/process/command_line.h"
#include "common/store/store.h"

/* Each is NULL unless it was given. */
struct store_flags {
	const char *targets, *data, *stripe_size, *stripe_count, *lease;
};

/* Rows for a table of struct flag. */
// clang-format off
#define STORE_FLAGS(given) \
	{"targets", 'n', "N", "the number of targets (default 4)", &(given).targets}, \
	{"data", 0, "DIR", "keep the targets under this node-local folder", &(given).data}, \
	{"stripe-size", 0, "SIZE", "the bytes in a strip (default 1M)", &(given).stripe_size}, \
	{"stripe-count", 0, "COUNT", "the targets that a file spans (default all)", \
	 &(given).stripe_count}, \
	{"lease", 0, "SECONDS", "how long a silent client keeps its locks (default 30)", \
	 &(given).lease}
// clang-format on

/* Changes the settings that the flags name. Exits if a value is wrong. */
void store_flags_apply(const struct store_flags *given, struct store *store);
