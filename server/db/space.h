/* Room on the target's disk. RocksDB cannot survive a full disk, so data and new names are refused
 * before it is full, and a ballast file is given up if something else fills it. */
#pragma once

#include "layout/wire/status.h"

/* Return 0, or -ENOSPC. */
int space_for_data(uint64_t bytes);
int space_for_names(void);

/* Gives up the ballast if the database is about to need its room. */
void space_keep_for_database(void);

/* Makes the ballast if it is missing and there is room again. */
void space_restore_ballast(void);

void space_describe(struct target_status *status);
