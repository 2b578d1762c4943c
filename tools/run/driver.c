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
#define COMPONENT_VARIABLE "OMPI_MCA_mca_base_component_path"
/* The same setting. Open MPI 5 hands the shorter name on to PMIx, which then complains. */
#define COMPONENT_VARIABLE_IN_FULL "OMPI_MCA_opal_mca_base_component_path"
#define AGENT_VARIABLE "OMPI_MCA_orte_fork_agent"
#define AGENT_WORDS " run --rank --" /* after the program; the preloaded library looks for them */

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

/* Appends to the names, which end with NULL. */
static int add_all(const struct addition *additions, size_t count, const char **names)
{
	int error = 0;

	while (*names)
		names++;
	for (size_t i = 0; i < count && !error; i++) {
		error = add(additions[i]);
		names[i] = additions[i].name;
		names[i + 1] = NULL;
	}
	return error;
}

static int enable_component(const char *variable, const char **names)
{
	const char *own = getenv(COMPONENT_VARIABLE);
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
	return add_all(&(struct addition){variable, path, ':', true,
					  own && *own ? own : "SYSTEM_DEFAULT:USER_DEFAULT"},
		       1, names);
}

/* Takes this library out of LD_PRELOAD, whichever installation's it is: two would call each other
 * for ever. */
static int remove_preloaded(void)
{
	const char *list = getenv("LD_PRELOAD");

	if (!list || !strstr(list, PRELOAD_FILE))
		return 0;

	char *kept = calloc(strlen(list) + 1, 1), *end = kept;

	if (!kept)
		return -ENOMEM;
	for (size_t bytes; (bytes = strcspn(list += strspn(list, ": "), ": ")); list += bytes)
		if (!memmem(list, bytes, PRELOAD_FILE, strlen(PRELOAD_FILE)))
			end += sprintf(end, "%s%.*s", end == kept ? "" : ":", (int)bytes, list);

	int error = setenv("LD_PRELOAD", kept, 1) == 0 ? 0 : -ENOMEM;

	free(kept);
	return error;
}

/* Likewise for the agent, which may stand among the user's. */
static int remove_agent(void)
{
	const char *agents = getenv(AGENT_VARIABLE);
	const char *words = agents ? strstr(agents, AGENT_WORDS) : NULL;
	char *kept;

	if (!words)
		return 0;

	const char *space = memrchr(agents, ' ', (size_t)(words - agents));
	const char *rest = words + strlen(AGENT_WORDS);

	if (asprintf(&kept, "%.*s%s", space ? (int)(space - agents) : 0, agents,
		     space ? rest : rest + strspn(rest, " ")) < 0)
		return -ENOMEM;

	int failed = *kept ? setenv(AGENT_VARIABLE, kept, 1) : unsetenv(AGENT_VARIABLE);

	free(kept);
	return failed ? -ENOMEM : 0;
}

/* Hydra and srun pass the whole environment on to other hosts, but Open MPI does not. Version 5 can
 * be told which variables to pass. */
static int preload(char *library, const char **names)
{
	/* LD_PRELOAD cannot hold a space, but the loader's search path can. */
	bool is_searched_for = strchr(library, ' ');
	const struct addition additions[] = {
		/* Last, so that a profiler sees the calls first. */
		{"LD_PRELOAD", is_searched_for ? PRELOAD_FILE : library, ':'},
		/* AddressSanitizer otherwise refuses to start after a preloaded library. */
		{"ASAN_OPTIONS", "verify_asan_link_order=0", ':', true},
		{"PMIX_MCA_pmdl_ompi_include_envars",
		 is_searched_for ? "LD_PRELOAD,ASAN_OPTIONS,LD_LIBRARY_PATH"
				 : "LD_PRELOAD,ASAN_OPTIONS",
		 ',', false, "OMPI_*,OPAL_*"},
	};
	int error = add_all(additions, ARRAY_LENGTH(additions), names);

	if (error || !is_searched_for)
		return error;
	return add_all(&(struct addition){"LD_LIBRARY_PATH", dirname(library), ':', true}, 1,
		       names);
}

/* Open MPI 4 can be told too, but then refuses the user's own choice of variables. So it starts
 * each rank through `weft run`. */
static int reach_hosts_of_open_mpi_4(const char *weft, const char **names)
{
	char agent[PATH_MAX];

	/* It splits an agent at spaces, and shows it to a shell in double quotes. The component is
	 * the next best, if it was built. */
	if (strpbrk(weft, " \"$`\\")) {
		int error = enable_component(COMPONENT_VARIABLE_IN_FULL, names);

		return error == -ENOENT ? 0 : error;
	}

	int error = path_format(agent, "%s" AGENT_WORDS, weft);

	return error ? error
		     : add_all(&(struct addition){AGENT_VARIABLE, agent, ' ', true}, 1, names);
}

int driver_enable(enum driver_form form, const char *names[DRIVER_VARIABLES_MAX])
{
	char library[PATH_MAX], weft[PATH_MAX];
	const char *preloaded = getenv("LD_PRELOAD");
	bool was_preloaded = preloaded && strstr(preloaded, PRELOAD_FILE);
	int error = remove_preloaded();

	names[0] = NULL;
	error = error ? error : remove_agent();
	if (error)
		return error;
	if (form == DRIVER_COMPONENT && was_preloaded)
		memcpy(names, (const char *[]){"LD_PRELOAD", AGENT_VARIABLE, NULL},
		       3 * sizeof(*names));
	if (form == DRIVER_COMPONENT)
		return enable_component(COMPONENT_VARIABLE, names);
	if (program_find_own(DRIVER_FOLDER_FROM_BINDIR "/" PRELOAD_FILE,
			     "../client_lib/mpiio/" PRELOAD_FILE, library) ||
	    program_find_own("weft", "weft", weft))
		return failure(-ENOENT, "the MPI-IO driver, " PRELOAD_FILE
					", is missing; install Weft again");
	if (strpbrk(library, ":;"))
		return failure(-EINVAL,
			       "the MPI-IO driver cannot be preloaded from %s, since the path "
			       "holds a colon or a semicolon; move Weft",
			       library);
	error = preload(library, names);
	return error ? error : reach_hosts_of_open_mpi_4(weft, names);
}

int driver_join_agents(char **command)
{
	const char *agents = getenv(AGENT_VARIABLE);
	const char *words = agents ? strstr(agents, AGENT_WORDS) : NULL;

	for (char **word = command; words && word[0] && word[1] && word[2]; word++) {
		bool is_flag = word[0][0] == '-' && strstr(word[0], "mca");

		if (is_flag && strcmp(word[1], "orte_fork_agent") == 0 &&
		    !strstr(word[2], AGENT_WORDS) &&
		    asprintf(&word[2], "%.*s" AGENT_WORDS " %s", (int)(words - agents), agents,
			     word[2]) < 0)
			return -ENOMEM;
	}
	return 0;
}
