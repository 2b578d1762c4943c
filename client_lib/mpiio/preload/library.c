/* Nothing here runs before a program calls MPI, and no front is loaded before it names a file. */
#include "preload/library.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define VERSION_BYTES_MAX 65536                /* MPICH's may have 8,192, and Open MPI's 256 */
#define WEFT_ATTRIBUTE "user.weft.stripe_size" /* of every file and folder on a mount */

_Atomic unsigned weft_preload_request_count;

static void *front;
static bool (*_Atomic has_file)(const void *handle);
static char why_none[PATH_MAX + 256];

bool library_is_same(const void *one, const void *other)
{
	Dl_info first, second;

	return dladdr(one, &first) && dladdr(other, &second) && first.dli_fbase == second.dli_fbase;
}

/* For one of the objects that were loaded after this library. */
struct search {
	int skipped; /* how many of them to pass over */
	bool is_past_own;
	const char *own;
	char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *object, size_t bytes, void *context)
{
	struct search *search = context;

	(void)bytes;
	if (search->is_past_own && search->skipped-- == 0)
		return snprintf(search->path, sizeof(search->path), "%s", object->dlpi_name) >= 0;
	search->is_past_own |= strcmp(object->dlpi_name, search->own) == 0;
	return 0;
}

static const char *own_path(void)
{
	Dl_info own;

	return dladdr(&front, &own) ? own.dli_fname : "";
}

/* Python loads MPI late and privately, where RTLD_NEXT does not look. Another thread may unload an
 * object at any time, so the list is read only under the loader's lock, where dlopen() is not safe.
 */
void *weft_preload_find(const char *name)
{
	void *found = dlsym(RTLD_NEXT, name);

	for (int index = 0; !found; index++) {
		struct search search = {.skipped = index, .own = own_path()};

		if (!dl_iterate_phdr(copy_path, &search))
			break;

		void *library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);

		found = library ? dlsym(library, name) : NULL;
		/* One that is used stays, as its function is remembered. */
		if (library && !found)
			dlclose(library);
	}
	return found;
}

/* MPI 5's, which a library may offer beside its own under the same description. */
static bool has_standard_abi(void)
{
	int (*get_version)(int *, int *) = weft_preload_find("PMPI_Abi_get_version");
	int major = -1;

	return get_version && get_version(&major, &(int){0}) == 0 && major > 0;
}

/* By what the library says of itself: its file may have any name. Returns NULL for other ABIs. */
static const char *name_abi(char *version)
{
	static const char *const like_mpich[] = {"MPICH", "MVAPICH", "Intel(R) MPI"};
	int (*get_version)(char *, int *) = weft_preload_find("PMPI_Get_library_version");
	int major;

	if (!get_version || get_version(version, &(int){0}) != 0 || has_standard_abi())
		return NULL;
	if (sscanf(version, "Open MPI v%d", &major) == 1)
		return major >= 3 && major <= 5 ? "openmpi" : NULL;
	for (size_t i = 0; i < sizeof(like_mpich) / sizeof(*like_mpich); i++)
		if (strstr(version, like_mpich[i]))
			return "mpich";
	return NULL;
}

static bool variable_has(const char *name, const char *text)
{
	const char *value = getenv(name);

	return value && strstr(value, text);
}

/* `weft run` falls back on it where it cannot name a fork agent. */
static bool has_component(void)
{
	return variable_has("OMPI_MCA_opal_mca_base_component_path", "/weft/openmpi");
}

/* Under Open MPI 4, ranks on other hosts than mpirun's get this library only from the fork agent of
 * `weft run`. Where that is not in force, none may use a front: it would wait for the others. */
static bool other_ranks_may_lack_it(const char *version)
{
	const char *ranks = getenv("OMPI_COMM_WORLD_SIZE");
	const char *ranks_here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");

	return (strstr(version, "Open MPI v3") || strstr(version, "Open MPI v4")) && ranks &&
	       ranks_here && strcmp(ranks, ranks_here) != 0 &&
	       !variable_has("OMPI_MCA_orte_fork_agent", " run --rank --");
}

static void open_front(const char *abi, const char *version)
{
	char folder[PATH_MAX], path[PATH_MAX];
	Dl_info mpi;

	snprintf(folder, sizeof(folder), "%s", own_path());
	snprintf(path, sizeof(path), "%s/front-%s.so", dirname(folder), abi);
	if (access(path, F_OK) != 0) {
		snprintf(why_none, sizeof(why_none),
			 "this Weft was built without a front for %s; build it again where that "
			 "MPI's headers are installed",
			 version);
		return;
	}
	/* A front links no MPI, so the library's names must be open to it. */
	if (dladdr(weft_preload_find("PMPI_Get_library_version"), &mpi))
		dlopen(mpi.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
	front = dlopen(path, RTLD_NOW);
	if (front)
		has_file = dlsym(front, FRONT_PREFIX "has_file");
	else
		snprintf(why_none, sizeof(why_none), "%s", dlerror());
}

/* Leaves why_none empty if the component takes the front's place. */
static void load_front(void)
{
	static char version[VERSION_BYTES_MAX] = "this MPI";
	const char *abi = name_abi(version);
	char name[80];
	size_t bytes = 0;

	/* The first words are enough for a message. MPICH lines them up with tabs. */
	for (const char *at = version; !strchr("\n,", *at) && bytes < sizeof(name) - 1; at++)
		if (!isblank((unsigned char)*at) || !isblank((unsigned char)at[1]))
			name[bytes++] = *at == '\t' ? ' ' : *at;
	name[bytes] = '\0';
	if (!abi)
		snprintf(why_none, sizeof(why_none), "Weft has no front for the %sABI of %s",
			 has_standard_abi() ? "standard " : "", name);
	else if (!other_ranks_may_lack_it(name))
		open_front(abi, name);
	else if (!has_component())
		snprintf(why_none, sizeof(why_none),
			 "Open MPI 4 did not start the ranks through Weft's fork agent; put 'weft "
			 "run' just before the program");
}

static bool is_first_rank(void)
{
	static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
						"SLURM_PROCID"};

	for (size_t i = 0; i < sizeof(variables) / sizeof(*variables); i++) {
		const char *rank = getenv(variables[i]);

		if (rank)
			return strcmp(rank, "0") == 0;
	}
	return true;
}

/* The name may be a link to a file there, or that of a file that is yet to be made. */
static bool is_on_a_mount(const char *file_name)
{
	char folder[PATH_MAX];

	if (getxattr(file_name, WEFT_ATTRIBUTE, NULL, 0) > 0)
		return true;
	snprintf(folder, sizeof(folder), "%s", file_name);
	return errno == ENOENT && getxattr(dirname(folder), WEFT_ATTRIBUTE, NULL, 0) > 0;
}

bool library_load_front(const char *file_name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static atomic_bool told;

	pthread_once(&once, load_front);
	if (*why_none && !told && file_name && is_first_rank() && is_on_a_mount(file_name) &&
	    !atomic_exchange(&told, true))
		fprintf(stderr,
			"weft: MPI-IO goes through the mount, which is slower, and not straight to "
			"the daemons: %s\n",
			why_none);
	return front != NULL;
}

bool library_front_has_file(const void *handle)
{
	bool (*ask)(const void *) = has_file;

	return ask && ask(handle);
}

void *library_front_function(const char *call)
{
	char name[64];

	snprintf(name, sizeof(name), FRONT_PREFIX "%s", call);
	return dlsym(front, name);
}
