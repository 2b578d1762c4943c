/* Where a path that a person typed leads. */
#include "tools/support/location.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/process/mount_table.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

static int find_in_named_store(const char *typed, struct location *location)
{
	const char *named = getenv("WEFT_STORE"), *inner = typed + strlen(LOCATION_PREFIX);
	struct mount_entry mount;

	if (!named || named[0] == '\0')
		return failure(-EINVAL, "%s needs WEFT_STORE to name the store", typed);
	int error = path_resolve(named, location->store);
	if (error)
		return failure(error, "WEFT_STORE: %s", failure_text(error));
	if (mount_table_find(location->store, &mount))
		memcpy(location->store, mount.store, sizeof(location->store));
	return path_format(location->inner, "/%s", inner + strspn(inner, "/"));
}

static int resolve_folder_only(const char *typed, char resolved[PATH_MAX])
{
	char for_folder[PATH_MAX], for_name[PATH_MAX], folder[PATH_MAX];
	int error = path_absolute(typed, for_folder);

	if (error)
		return error;
	memcpy(for_name, for_folder, sizeof(for_name));
	error = path_resolve_partly(dirname(for_folder), folder);
	if (error)
		return error;
	return path_format(resolved, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder,
			   basename(for_name));
}

int location_find(const char *typed, bool follows, struct location *location)
{
	struct mount_entry mount;

	location->store[0] = location->inner[0] = location->resolved[0] = '\0';
	if (strncmp(typed, LOCATION_PREFIX, strlen(LOCATION_PREFIX)) == 0)
		return find_in_named_store(typed, location);
	int error = follows ? path_resolve_partly(typed, location->resolved)
			    : resolve_folder_only(typed, location->resolved);
	if (error || !mount_table_find_around(location->resolved, &mount))
		return error;
	const char *inner = location->resolved + strlen(mount.path);
	memcpy(location->store, mount.store, sizeof(location->store));
	return path_format(location->inner, "%s", inner[0] ? inner : "/");
}
