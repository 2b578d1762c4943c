/* The batch job that this process runs in, if any. After SIGTERM, Weft serves until it is over. */
#pragma once

#include "layout/base.h"

/* Outside a job, a program that has been told to end has this long to turn to its files. */
#define JOB_QUIET_MS 10000

bool job_is_here(void);

/* Keeps the programs that this process starts, and theirs, from counting as part of the job. Call
 * it before starting any thread. */
void job_exclude_children(void);

/* Whether this host still has a process of the job that is not Weft's. Outside a job, whether the
 * quiet time since last_use_ms is still running. One thread at a time may call it. */
bool job_goes_on(uint64_t last_use_ms);
