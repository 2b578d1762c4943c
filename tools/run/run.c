/* weft run and weft env: the settings with which Open MPI finds the driver. */
#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/process/command_line.h"
#include "tools/run/driver.h"
#include "tools/support/commands.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXIT_NO_DRIVER 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static int enable_and_warn(void)
{
	if (driver_is_excluded())
		command_say("OMPI_MCA_io=%s turns Weft's driver off", getenv("OMPI_MCA_io"));
	return driver_enable();
}

int command_run(int argc, char **argv)
{
	const struct command_line line = {
		.name = "weft run",
		.operands = "COMMAND [ARGUMENT]...",
		.about = "Run a command, usually mpirun, so that MPI-IO on Weft's files\n"
			 "goes straight to the daemons. Files elsewhere are not affected.",
		.operands_least = 1,
		.operands_most = INT_MAX,
		.flags_end_at_operand = true,
	};
	char **command = command_line_parse(&line, argc, argv);
	int error = enable_and_warn();

	if (error) {
		command_finish(error);
		return EXIT_NO_DRIVER;
	}
	execvp(command[0], command);
	error = path_failure("run", command[0]);
	command_finish(error);
	return error == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* Quotes only what needs it, so that most values also suit readers that are not shells. */
static void print_export(const char *name)
{
	const char *value = getenv(name);
	bool is_plain = true;

	if (!value)
		return;
	for (const char *cursor = value; *cursor; cursor++)
		is_plain &= isalnum((unsigned char)*cursor) || strchr("/._-:+,", *cursor);
	printf("export %s=%s", name, is_plain ? "" : "'");
	for (; *value; value++) {
		if (*value == '\'')
			fputs("'\\''", stdout);
		else
			putchar(*value);
	}
	puts(is_plain ? "" : "'");
}

int command_env(int argc, char **argv)
{
	const struct command_line line = {
		.name = "weft env",
		.operands = "",
		.about = "Print the settings with which Open MPI finds Weft's MPI-IO driver, for\n"
			 "eval \"$(weft env)\" in a POSIX shell.",
	};

	command_line_parse(&line, argc, argv);
	int error = enable_and_warn();
	if (!error)
		print_export(DRIVER_PATH_VARIABLE);
	return command_finish(error);
}
