/* A copy whose disk fails or hangs exits, so that another serves and it is rebuilt. The only
 * current copy of a target stays, and its callers get the errors. */
#pragma once

#include "layout/base.h"

/* Starts to try the disk regularly, on a daemon that is one of several copies. */
void disk_faults_watch(void);

/* For the result of opening or changing an object's file. Returns it, unless this is a primary that
 * exits. A secondary's failure ends its feed. */
int disk_faults_check(int error);

/* For a sync that has failed, and so may have lost writes. Exits, on a secondary too, or tells
 * the writers. */
void disk_faults_note_failed_sync(int error);
