/* How a store's stage-out stands, for weft status. */
#pragma once

#include "tools/stage_out/requests.h"
#include "tools/support/survey.h"

#include <jansson.h>

struct staging {
	struct rules rules;
	bool is_running;
	struct stage_out_backlog backlog; /* what keeps it from running counts as a failure */
};

void staging_look_at(struct staging *staging, const struct survey *survey);

bool staging_is_wanted(const struct staging *staging);

void staging_print(const struct staging *staging);
json_t *staging_json(const struct staging *staging);
