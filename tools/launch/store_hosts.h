/* The hosts on which a store runs, and short commands on them. Functions return 0 or a negative
 * errno with a failure(). */
#pragma once

#include "common/store/store.h"
#include "tools/launch/hosts.h"

/* A row for a table of struct flag, and the patience that its value (or NULL) asks for. */
// clang-format off
#define SITE_WAIT_FLAG(value) \
	{"wait", 0, "SECONDS", "how long a host may take to answer (default 8)", &(value)}
// clang-format on
uint32_t site_patience_ms(const char *value);

struct site {
	struct hosts hosts;
	bool is_allocation;    /* mpirun knows these hosts without being told */
	const char *interface; /* or NULL */
	uint32_t patience_ms;  /* for a host to answer */
};

/* Fills in a site that names no hosts: with the scheduler's allocation, or else the hosts on which
 * the store (which may be NULL) last ran, or else this host. */
MUST_CHECK int site_choose(struct site *site, const struct store *store);

/* Adds the hosts on which the store last ran, if they were not just this one, and takes their
 * interface unless the site has one. */
MUST_CHECK int site_recall(struct site *site, const struct store *store);

/* Records the site in the store: beside the hosts there already, or in their place. */
MUST_CHECK int site_remember(const struct site *site, const struct store *store, bool adds);

/* Runs a command once on every host. Says on standard error on which it failed or took longer than
 * patience_ms, takes those off the list, and returns how many they were. */
MUST_CHECK int site_run(struct site *site, const char *const *command, uint32_t patience_ms);

/* Finds weftd, which every host must have at the same path. */
MUST_CHECK int site_find_weftd(char path[PATH_MAX]);

/* site_run() for a command that only shows that mpirun can start Weft there. */
MUST_CHECK int site_call_roll(struct site *site);
