/* Nothing here runs before a program calls MPI, and no front is loaded before it names a file. */
#include "preload/library.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

#define VERSION_BYTES_MAX 65536 /* MPICH's may have 8,192, and Open MPI's 256 */

_Atomic unsigned weft_preload_request_count;

static void *front;
static bool (*_Atomic has_file)(const void *handle);
static char why_none[PATH_MAX + 256];

bool library_is_same(const void *one, const void *other)
{
	Dl_info first, second;

	return dladdr(one, &first) && dladdr(other, &second) && first.dli_fbase == second.dli_fbase;
}

/* Python loads MPI late and privately, where RTLD_NEXT does not look. */
void *weft_preload_find(const char *name)
{
	void *found = dlsym(RTLD_NEXT, name);
	struct link_map *object = NULL;

	dladdr1(&front, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP);
	while (!found && object && (object = object->l_next)) {
		void *library = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);

		found = library ? dlsym(library, name) : NULL;
		if (library && !found)
			dlclose(library); /* one that is used stays, as its function is remembered
					   */
	}
	return found;
}

/* By what the library says of itself: its file may have any name. Returns NULL for other ABIs. */
static const char *name_abi(char *version)
{
	static const char *const like_mpich[] = {"MPICH", "MVAPICH", "Intel(R) MPI"};
	int (*get_version)(char *, int *) = weft_preload_find("PMPI_Get_library_version");
	int (*get_standard_abi)(int *, int *) = weft_preload_find("PMPI_Abi_get_version");
	int major = -1;

	if (!get_version || get_version(version, &(int){0}) != 0)
		return NULL;
	if (get_standard_abi && get_standard_abi(&major, &(int){0}) == 0 && major > 0)
		return NULL;
	if (sscanf(version, "Open MPI v%d", &major) == 1)
		return major >= 3 && major <= 5 ? "openmpi" : NULL;
	for (size_t i = 0; i < sizeof(like_mpich) / sizeof(*like_mpich); i++)
		if (strstr(version, like_mpich[i]))
			return "mpich";
	return NULL;
}

static void load_front(void)
{
	static char version[VERSION_BYTES_MAX] = "this MPI";
	const char *abi = name_abi(version);
	Dl_info mpi, own;
	char path[PATH_MAX];

	if (!abi || !dladdr(weft_preload_find("PMPI_File_open"), &mpi) || !dladdr(&front, &own)) {
		snprintf(why_none, sizeof(why_none), "it has no front for the ABI of %.*s",
			 (int)strcspn(version, "\n,"), version);
		return;
	}
	/* A front links no MPI, so the library's names must be open to it. */
	dlopen(mpi.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
	snprintf(path, sizeof(path), "%.*s/front-%s.so",
		 (int)(strrchr(own.dli_fname, '/') - own.dli_fname), own.dli_fname, abi);
	front = dlopen(path, RTLD_NOW);
	if (front)
		has_file = dlsym(front, FRONT_PREFIX "has_file");
	else
		snprintf(why_none, sizeof(why_none), "%s", dlerror());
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

static bool is_on_a_mount(const char *file_name)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%s", file_name);
	return getxattr(dirname(folder), "user.weft.stripe_size", NULL, 0) > 0;
}

bool library_load_front(const char *file_name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static atomic_bool told;

	pthread_once(&once, load_front);
	if (!front && !told && file_name && is_first_rank() && is_on_a_mount(file_name) &&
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
