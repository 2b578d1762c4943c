/* Collective calls in which each rank has little for each target go through aggregators. */
#pragma once

#include "engine/data/transfer.h"

/* Every rank calls this when a vote is due, with the error of its own preparations. Returns that,
 * or the vote's. If the vote is for combining, the transfer is then over: it has been traced, has
 * its counts, and has PATH_COMBINED, and *outcome is how it went. */
int combine_try(struct transfer *transfer, int error, struct saved_error *outcome);
