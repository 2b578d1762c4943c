/* Saying how a start ended, to `weft up` or to a person. */
#pragma once

#include "server/launch/assignment.h"

/* host is where it went wrong, or NULL if the cause is no one host's. */
void outcome_print_failure(const struct launch *launch, const char *host, const char *cause);

void outcome_print_success(const struct launch *launch, const struct assignment *assignment,
			   const struct view *views, int rank_count);
