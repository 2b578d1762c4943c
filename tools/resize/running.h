/* What `weft add` and `weft drain` need to know of a store that is running. Functions return 0 or a
 * negative errno with a failure(). */
#pragma once

#include "tools/launch/store_hosts.h"
#include "tools/support/survey.h"

#define RUNNING_LOOK_EVERY_US 200000
#define RUNNING_TAKE_OVER_MS 10000

/* Opens and surveys a store, which must be running. */
MUST_CHECK int running_open(struct survey *survey, const char *path);

/* Reads the settings again, which may have changed, and takes a new survey. */
MUST_CHECK int running_reopen(struct survey *survey);

/* Fails if a copy runs on a host that has a store's directory of its own. */
MUST_CHECK int running_check_shared(const struct survey *survey);

/* Surveys until every target that is in use answers, and fails if that takes too long. */
MUST_CHECK int running_await_all_up(struct survey *survey, uint32_t timeout_ms);

/* Fails unless they all answered the last survey. */
MUST_CHECK int running_check_all_up(const struct survey *survey);

/* The hosts that have copies of the targets that are in use, by their own names. */
void running_list_hosts(const struct survey *survey, struct hosts *hosts);
uint32_t running_count_hosts(const struct survey *survey);

/* Gives the hosts of the store by the launcher's names, with their interface and launcher. */
MUST_CHECK int running_recall_hosts(const struct survey *survey, struct store_hosts *store_hosts);

/* Whether the launcher knows each of the hosts by its own name. */
bool running_all_are_known(const struct hosts *holders, const struct hosts *known);

/* Whether any are listed, on any host. */
bool running_has_daemons(const struct survey *survey);
