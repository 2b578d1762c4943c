/* WEFT_TRACE=1: one line on standard error for each MPI-IO call. */
#pragma once

#include "engine/base.h"

struct trace {
	const char *call;
	const char *name;
	const char *path; /* NULL for a call that moves no data */
	uint64_t requests;
	uint64_t bytes;
	int error; /* its cause is this thread's error_text() */
};

/* The first call asks MPI for this process's rank, so it must come from a thread that may. */
void trace_print(const struct trace *trace);
