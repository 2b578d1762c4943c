/* weft run and weft env: the settings with which Open MPI finds the driver. */
#include "client_lib/common/command_line.h"
#include "client_lib/common/failure.h"
#include "client_lib/common/files.h"
#include "client_lib/common/process.h"
#include "tools/command/commands.h"
#include "tools/command/driver.h"

#include <ctype.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATH_VARIABLE "OMPI_MCA_mca_base_component_path"
#define EXIT_NO_DRIVER 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

int driver_find(char folder[PATH_MAX])
{
	if (program_find_own(DRIVER_FOLDER_FROM_BINDIR "/" DRIVER_FILE,
			     "../client_lib/mpiio/" DRIVER_FILE, folder))
		return failure(-ENOENT, "this Weft has no MPI-IO driver; build it where Open MPI's "
					"internal headers are installed (libopenmpi-dev)");
	dirname(folder);
	if (strchr(folder, ':'))
		return failure(-EINVAL,
			       "Open MPI cannot load the driver from %s, since the path holds "
			       "a colon; move Weft",
			       folder);
	return 0;
}

static bool list_has(const char *list, char separator, const char *item)
{
	for (size_t bytes = strlen(item); list; list = strchr(list, separator)) {
		list += *list == separator;
		if (strncmp(list, item, bytes) == 0 &&
		    (list[bytes] == '\0' || list[bytes] == separator))
			return true;
	}
	return false;
}

bool driver_is_excluded(void)
{
	const char *choice = getenv("OMPI_MCA_io");

	if (!choice || choice[0] == '\0')
		return false;
	return choice[0] == '^' ? list_has(choice + 1, ',', "weft")
				: !list_has(choice, ',', "weft");
}

int driver_enable(void)
{
	const char *others = getenv(PATH_VARIABLE);
	char folder[PATH_MAX], *path;
	int error = driver_find(folder);

	if (error || list_has(others, ':', folder))
		return error;
	if (asprintf(&path, "%s:%s", folder,
		     others && others[0] ? others : "SYSTEM_DEFAULT:USER_DEFAULT") < 0)
		return -ENOMEM;
	error = setenv(PATH_VARIABLE, path, 1) == 0 ? 0 : -ENOMEM;
	free(path);
	return error;
}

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
		.about = "Run a command, usually mpirun, so that MPI-IO on Weft's files goes "
			 "straight\n"
			 "to the daemons. Files elsewhere are not affected.",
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
		print_export(PATH_VARIABLE);
	return command_finish(error);
}
