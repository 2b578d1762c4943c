/* The command line and the messages of Weft's programs. It prints and exits, so libraries do not
 * use it. */
#pragma once

#include "layout/base.h"

#define EXIT_USAGE 2
#define FLAGS_MAX 32

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order in which tables read */
struct flag {
	const char *name;     /* without its dashes */
	char letter;          /* or 0 */
	const char *argument; /* such as "SIZE"; NULL if it takes none */
	const char *help;     /* NULL hides the flag */
	const char **value;   /* set if the flag is given: to its argument, or else to "" */
	bool joins; /* if given again, it adds to a list with commas; else the last wins */
};

struct command_line {
	const char *name;     /* such as "weft up" */
	const char *operands; /* such as "STORE [MOUNT]" */
	const char *about;
	const struct flag *flags; /* ends with a zeroed one; may be NULL */
	int operands_least, operands_most;
	bool flags_end_at_operand; /* for a command that runs another */
	int usage_status;          /* 0 means EXIT_USAGE */
};

/* Sets the flags' values, and returns the operands, which end with NULL. Answers --help and
 * --version, and names a mistake, by exiting. */
char **command_line_parse(const struct command_line *line, int argc, char **argv);

/* Prints "NAME: MESSAGE" on standard error, with control characters escaped. */
PRINTF_LIKE(1) void command_say(const char *format, ...);

/* Says a mistake in the command line, and exits. */
PRINTF_LIKE(1) _Noreturn void command_misused(const char *format, ...);

/* Flushes standard output, says failure_text() of an error, and returns the exit status. */
int command_finish(int error);
