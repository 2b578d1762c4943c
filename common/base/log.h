/* The log of a long-running program. Libraries do not use it. Safe on any thread. */
#pragma once

#include "layout/base.h"

/* Sends later lines, each marked with who, to a file of bounded size. Until then they go to
 * standard error. Returns 0 or a negative errno. */
int log_open(const char *path, const char *who);

/* Writes one line with the time. Control characters in it are escaped. */
PRINTF_LIKE(1) void log_line(const char *format, ...);

/* Sends later lines to standard error as well as to the file. */
void log_also_to_stderr(void);
