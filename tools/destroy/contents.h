/* The names that Weft makes. weft.conf(5) and docs/formats.md say what each is for. */
#pragma once

#include "tools/destroy/sweep.h"

/* In a store's folder, apart from the targets and the mark of its destruction. */
extern const struct sweep_rule store_contents[];

/* In a target's folder, apart from the file that says whose it is. */
extern const struct sweep_rule target_contents[];
