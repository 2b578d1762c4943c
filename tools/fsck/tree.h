/* The checks of names: that they form one tree, and that the inodes' counts agree with it. */
#pragma once

#include "tools/fsck/model.h"

/* Call after parts_check(). */
void tree_check(struct model *model);
