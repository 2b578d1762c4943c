/* Pointing Open MPI to Weft's MPI-IO driver. */
#include "tools/run/driver.h"

#include "common/base/failure.h"
#include "common/process/process.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
	const char *others = getenv(DRIVER_PATH_VARIABLE);
	char folder[PATH_MAX], *path;
	int error = driver_find(folder);

	if (error || list_has(others, ':', folder))
		return error;
	if (asprintf(&path, "%s:%s", folder,
		     others && others[0] ? others : "SYSTEM_DEFAULT:USER_DEFAULT") < 0)
		return -ENOMEM;
	error = setenv(DRIVER_PATH_VARIABLE, path, 1) == 0 ? 0 : -ENOMEM;
	free(path);
	return error;
}
