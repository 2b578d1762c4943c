/* Tells which names are Weft's. */
#include "engine/name.h"

#include "engine/error.h"

#include <libgen.h>
#include <libmount.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define PREFIX "weft:"

const char *name_inside(const char *name)
{
	return strncasecmp(name, PREFIX, strlen(PREFIX)) == 0 ? name + strlen(PREFIX) : NULL;
}

/* By the kernel's table: statfs() cannot tell FUSE file systems apart, and waits for daemons. */
static bool device_is_weft(dev_t device)
{
	struct libmnt_table *table =
		major(device) == 0 ? mnt_new_table_from_file("/proc/self/mountinfo") : NULL;
	struct libmnt_fs *mount = mnt_table_find_devno(table, device, MNT_ITER_FORWARD);
	bool is_weft = mount && mnt_fs_match_fstype(mount, "fuse.weft");

	mnt_unref_table(table);
	return is_weft;
}

bool name_is_on_weft(const char *name)
{
	char folder[PATH_MAX];
	struct stat status;

	if (name_inside(name))
		return true;
#ifndef OPEN_MPI
	/* To ROMIO, what comes before a colon chooses one of its own drivers. */
	if (name[strcspn(name, ":/")] == ':')
		return false;
#endif
	if (stat(name, &status) == 0)
		return (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
		       device_is_weft(status.st_dev);

	/* A dangling link may lead anywhere. MPI's own I/O is right wherever that is. */
	if ((lstat(name, &status) == 0 && S_ISLNK(status.st_mode)) || !*name ||
	    snprintf(folder, sizeof(folder), "%s", name) >= (int)sizeof(folder))
		return false;

	/* The nearest folder that can be seen decides, so that errors on Weft are the driver's. */
	for (char *above = dirname(folder);; above = dirname(above)) {
		if (stat(above, &status) == 0)
			return device_is_weft(status.st_dev);
		if (!strchr(above, '/') || strspn(above, "/") == strlen(above))
			return false;
	}
}

int name_make_absolute(const char *name, char absolute[PATH_MAX])
{
	char folder[PATH_MAX] = "";
	bool relative = name[0] != '/' && !name_inside(name);

	if (relative && !getcwd(folder, sizeof(folder)))
		return error_from_errno();
	if (snprintf(absolute, PATH_MAX, "%s%s%s", folder, relative ? "/" : "", name) >= PATH_MAX)
		return error_set(MPI_ERR_BAD_FILE, "the name is longer than %d bytes",
				 PATH_MAX - 1);
	return MPI_SUCCESS;
}
