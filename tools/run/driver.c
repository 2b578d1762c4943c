/* Finds the driver beside the running program, and adds it to the lists that MPI and the loader
 * read. */
#include "tools/run/driver.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/process/process.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PRELOAD_FILE "libweft-preload.so"
#define COMPONENT_FILE "mca_io_weft.so"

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

/* An item for a variable that holds a list. */
struct addition {
	const char *name;
	const char *item;
	char separator;
	bool goes_first;
	const char *when_unset; /* the list that is in force then */
};

static int add(struct addition addition)
{
	const char *list = getenv(addition.name);
	char *longer;

	if (list && strstr(list, addition.item) &&
	    (strchr(addition.item, addition.separator) ||
	     list_has(list, addition.separator, addition.item)))
		return 0;
	list = list && *list ? list : addition.when_unset;
	if (!list)
		return setenv(addition.name, addition.item, 1) == 0 ? 0 : -ENOMEM;
	if (asprintf(&longer, "%s%c%s", addition.goes_first ? addition.item : list,
		     addition.separator, addition.goes_first ? list : addition.item) < 0)
		return -ENOMEM;

	int error = setenv(addition.name, longer, 1) == 0 ? 0 : -ENOMEM;

	free(longer);
	return error;
}

static int add_all(const struct addition *additions, size_t count, const char **names)
{
	int error = 0;

	for (size_t i = 0; i < count && !error; i++) {
		error = add(additions[i]);
		names[i] = additions[i].name;
		names[i + 1] = NULL;
	}
	return error;
}

static int enable_component(const char **names)
{
	char path[PATH_MAX];

	if (program_find_own(DRIVER_FOLDER_FROM_BINDIR "/openmpi/" COMPONENT_FILE,
			     "../client_lib/mpiio/" COMPONENT_FILE, path))
		return failure(-ENOENT,
			       "this Weft has no component for Open MPI; build it where the "
			       "internal headers of Open MPI 4.1 are installed (libopenmpi-dev)");
	if (strchr(dirname(path), ':'))
		return failure(-EINVAL,
			       "the MPI-IO driver cannot be loaded from %s, since the path holds a "
			       "colon; move Weft",
			       path);
	return add_all(&(struct addition){"OMPI_MCA_mca_base_component_path", path, ':', true,
					  "SYSTEM_DEFAULT:USER_DEFAULT"},
		       1, names);
}

/* Hydra and srun pass the whole environment on to other hosts, but Open MPI does not. Version 5 can
 * be told which variables to pass. Version 4 can be too, but then refuses the user's own choice, so
 * it starts each rank through `weft run`. */
static int enable_preloaded(const char *library, const char *weft, const char **names)
{
	char agent[PATH_MAX];
	const struct addition additions[] = {
		/* Last, so that a profiler sees the calls first. */
		{"LD_PRELOAD", library, ':'},
		/* A program built with AddressSanitizer refuses to start after a preloaded library.
		 */
		{"ASAN_OPTIONS", "verify_asan_link_order=0", ':', true},
		{"PMIX_MCA_pmdl_ompi_include_envars", "LD_PRELOAD,ASAN_OPTIONS", ',', false,
		 "OMPI_*,OPAL_*"},
		{"OMPI_MCA_orte_fork_agent", agent, ' ', true},
	};
	int error = path_format(agent, "%s run --rank --", weft);

	return error ? error : add_all(additions, ARRAY_LENGTH(additions), names);
}

int driver_enable(enum driver_form form, const char *names[DRIVER_VARIABLES_MAX])
{
	char library[PATH_MAX], weft[PATH_MAX];

	if (form == DRIVER_COMPONENT)
		return enable_component(names);
	if (program_find_own(DRIVER_FOLDER_FROM_BINDIR "/" PRELOAD_FILE,
			     "../client_lib/mpiio/" PRELOAD_FILE, library) ||
	    program_find_own("weft", "weft", weft))
		return failure(-ENOENT, "the MPI-IO driver, " PRELOAD_FILE
					", is missing; install Weft again");
	/* Neither the loader nor Open MPI can be told of such a path. */
	if (strpbrk(library, " \t:") || strpbrk(weft, " \t"))
		return failure(-ELIBACC,
			       "the MPI-IO driver cannot be preloaded from %s, since the path "
			       "holds a space or a colon; move Weft",
			       library);
	return enable_preloaded(library, weft, names);
}
