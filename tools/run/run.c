/* weft run and weft env: the settings with which MPI programs find the driver. */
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

#define COMPONENT_FLAG(value)                                                              \
	{                                                                                  \
		"component", 0, NULL, "use Open MPI 4.1's component, and preload nothing", \
			&(value)                                                           \
	}

static int enable(bool wants_component, bool warns, const char **names)
{
	int error = driver_enable(wants_component ? DRIVER_COMPONENT : DRIVER_PRELOADED, names);

	if (!error && warns && driver_is_excluded())
		command_say("OMPI_MCA_io=%s turns Weft's driver off under Open MPI",
			    getenv("OMPI_MCA_io"));
	return error;
}

/* Returns only if it fails. Open MPI looks for a rank's program in the folders of mpirun's --path,
 * then in PATH, and then in the working folder. */
static void execute_rank(char **command)
{
	const char *folders = strchr(command[0], '/') ? NULL : getenv("OMPI_exec_path");
	char path[PATH_MAX];

	for (int bytes; folders && (bytes = (int)strcspn(folders += strspn(folders, ":"), ":"));
	     folders += bytes)
		if (path_format(path, "%.*s/%s", bytes, folders, command[0]) == 0)
			execv(path, command);
	execvp(command[0], command);
	if (errno == ENOENT)
		execv(command[0], command);
}

int command_run(int argc, char **argv)
{
	const char *component = NULL, *as_rank = NULL, *names[DRIVER_VARIABLES_MAX];
	const struct flag flags[] = {
		COMPONENT_FLAG(component), {"rank", 0, NULL, NULL, &as_rank}, {0}};
	const struct command_line line = {
		.name = "weft run",
		.operands = "COMMAND [ARGUMENT]...",
		.about = "Run a command, usually mpirun, so that MPI-IO on Weft's files\n"
			 "goes straight to the daemons. Files elsewhere are not affected.",
		.flags = flags,
		.operands_least = 1,
		.operands_most = INT_MAX,
		.flags_end_at_operand = true,
	};
	char **command = command_line_parse(&line, argc, argv);
	int error = enable(component, !as_rank, names);

	if (!error && !as_rank)
		error = driver_join_agents(command);
	if (error) {
		command_finish(error);
		return EXIT_NO_DRIVER;
	}
	if (as_rank)
		execute_rank(command);
	else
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

	if (!value) {
		printf("unset %s\n", name);
		return;
	}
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
	const char *component = NULL, *names[DRIVER_VARIABLES_MAX];
	const struct flag flags[] = {COMPONENT_FLAG(component), {0}};
	const struct command_line line = {
		.name = "weft env",
		.operands = "",
		.about = "Print the settings with which MPI programs find Weft's MPI-IO driver, "
			 "for\n"
			 "eval \"$(weft env)\" in a POSIX shell.",
		.flags = flags,
	};

	command_line_parse(&line, argc, argv);
	int error = enable(component, true, names);

	for (const char **name = names; !error && *name; name++)
		print_export(*name);
	return command_finish(error);
}
