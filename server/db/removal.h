/* Removing any number of records with a bounded batch. */
#pragma once

#include "server/db/keys.h"

/* Removes all that a table has for an inode. Commits, and waits. */
void removal_in_batches(enum table table, uint64_t inode);
