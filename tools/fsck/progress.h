/* A progress bar on standard error, if that is a terminal. */
#pragma once

#include "layout/base.h"

/* total may be an estimate. */
void progress_begin(const char *activity, uint64_t total);
void progress_add(uint64_t done);

/* Wipes the bar. */
void progress_end(void);
