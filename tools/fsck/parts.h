/* The checks of directories that have spread: their parts, and where their entries are stored. */
#pragma once

#include "tools/fsck/model.h"

/* Call between inodes_check() and tree_check(). Afterwards every directory has just the parts that
 * it should, and each of its entries that is not dropped has the right holder. */
void parts_check(struct model *model);
