/* Files with several names. The first is copied, and the others are linked to it at the end. */
#pragma once

#include "tools/cp/copy.h"

/* Returns true, and keeps the item, if another name of its file has been met. */
bool links_take_over(struct item *item);

/* Links the names that it kept. The pool must be idle. */
void links_finish(struct copy *copy);
