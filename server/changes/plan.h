/* Writing down the steps of a change that this daemon coordinates. */
#pragma once

#include "layout/wire/steps.h"

void plan_init(struct plan *plan);

/* Lets a plan that was refused be run again. */
void plan_renew_id(struct plan *plan);

void plan_entry(struct plan *plan, uint64_t directory, const char *name, struct referent before,
		struct referent after);
void plan_put(struct plan *plan, const struct inode *inode, struct blob symlink);
void plan_links(struct plan *plan, uint64_t inode, int64_t change, uint64_t new_parent);

/* Stores an extended attribute, or with NULL removes it. */
void plan_xattr(struct plan *plan, uint64_t inode, const char *name, const struct blob *value);

void plan_parts(struct plan *plan, const struct parts_step *parts);

/* Lets a plan outlast what its blobs lie in. Returns their new place, for free(). */
void *plan_keep_values(struct plan *plan);

/* Cuts a file's objects to the size and epoch in its new inode. */
void plan_truncate(struct plan *plan, const struct inode *inode);
