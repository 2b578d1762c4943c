/* Writing down the steps of a change that this daemon coordinates. */
#pragma once

#include "layout/wire/steps.h"

void plan_init(struct plan *plan);
void plan_entry(struct plan *plan, uint64_t directory, const char *name, struct referent before,
		struct referent after);
void plan_put(struct plan *plan, const struct inode *inode, struct blob symlink);
void plan_links(struct plan *plan, uint64_t inode, int64_t change, uint64_t new_parent);

/* Cuts a file's objects to the size and epoch in its new inode. */
void plan_truncate(struct plan *plan, const struct inode *inode);
