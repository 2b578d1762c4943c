/* Reads /proc/self/mountinfo, which proc(5) describes. */
#include "common/process/mount_table.h"

#include "common/base/files.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#define WEFT_TYPE_FIELD " - fuse.weft "

FILE *mount_table_open(void)
{
	return fopen("/proc/self/mountinfo", "re");
}

/* Copies a field, in which the kernel wrote blanks and backslashes in octal. */
static void copy_field(const char *field, char path[PATH_MAX])
{
	size_t used = 0;

	while (*field && *field != ' ' && used < PATH_MAX - 1) {
		if (field[0] == '\\' && strspn(field + 1, "01234567") >= 3) {
			path[used++] = (char)((field[1] - '0') << 6 | (field[2] - '0') << 3 |
					      (field[3] - '0'));
			field += 4;
		} else {
			path[used++] = *field++;
		}
	}
	path[used] = '\0';
}

/* Only mounts of a file system's root count: a bind mount of a subfolder has other paths. */
static bool parse_line(char *line, struct mount_entry *entry)
{
	const char *type = strstr(line, WEFT_TYPE_FIELD);
	char *fields[5], *minor;

	if (!type)
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
		fields[i] = strsep(&line, " ");
	if (!line || strcmp(fields[3], "/") != 0)
		return false;
	unsigned long major = strtoul(fields[2], &minor, 10);
	entry->device = makedev(major, strtoul(minor + 1, NULL, 10));
	copy_field(fields[4], entry->path);
	copy_field(type + strlen(WEFT_TYPE_FIELD), entry->store);
	return true;
}

bool mount_table_next(FILE *table, struct mount_entry *entry)
{
	char *line = NULL;
	size_t capacity = 0;
	bool found = false;

	while (!found && getline(&line, &capacity, table) > 0)
		found = parse_line(line, entry);
	free(line);
	return found;
}

bool mount_table_find_around(const char *path, struct mount_entry *entry)
{
	FILE *table = mount_table_open();
	struct mount_entry candidate;
	size_t longest = 0;

	if (!table)
		return false;
	while (mount_table_next(table, &candidate)) {
		size_t bytes = strlen(candidate.path);

		if (bytes >= longest && path_is_within(path, candidate.path)) {
			*entry = candidate;
			longest = bytes;
		}
	}
	fclose(table);
	return longest > 0;
}

bool mount_table_find(const char *path, struct mount_entry *entry)
{
	return mount_table_find_around(path, entry) && strcmp(entry->path, path) == 0;
}

bool mount_table_find_store(const char *store, struct mount_entry *entry)
{
	FILE *table = mount_table_open();
	struct mount_entry top;
	bool found = false;

	while (table && !found && mount_table_next(table, entry))
		found = strcmp(entry->store, store) == 0 && mount_table_find(entry->path, &top) &&
			top.device == entry->device;
	if (table)
		fclose(table);
	return found;
}
