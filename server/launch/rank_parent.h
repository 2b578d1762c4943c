/* The process that a launcher starts. It runs the ranks as its children, so that a launcher sees no
 * rank die, and its signals reach none directly. */
#pragma once

#include "server/launch/launch.h"

/* Runs the launch's ranks on this host until they and all that they started have ended. Returns the
 * exit status. */
int rank_parent_run(struct launch *launch);
