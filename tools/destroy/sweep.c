/* Works through descriptors, so a folder that becomes a link meanwhile leads nowhere. Paths serve
 * only for messages. */
#include "tools/destroy/sweep.h"

#include "common/base/files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DEPTH_MAX 64 /* whatever lies deeper is not Weft's */

struct place {
	char path[PATH_MAX];
	unsigned depth;
	uint64_t removed_count;
};

static const struct sweep_rule everything[] = {{"*", SWEEP_TREE}, {0}};

static int sweep_open(int fd, const struct sweep_rule *rules, struct place *place);

static bool fits(const struct sweep_rule *rule, const char *name)
{
	char draft[KIB];

	if (fnmatch(rule->pattern, name, FNM_EXTMATCH) == 0)
		return true;
	snprintf(draft, sizeof(draft), "%s" FILE_DRAFT_INFIX "??????", rule->pattern);
	return rule->kind != SWEEP_FOLDER && fnmatch(draft, name, FNM_EXTMATCH) == 0;
}

/* Returns 0 or an errno. What is gone already is as good as removed. */
static int remove_name(int parent, const char *name, int flags, struct place *place)
{
	if (unlinkat(parent, name, flags) != 0)
		return errno == ENOENT ? 0 : errno;
	place->removed_count++;
	return 0;
}

/* A mount point gives EBUSY and a link ENOTDIR, so only a plain folder is found to be not empty.
 * The next pass removes it. */
static int sweep_entry(int parent, const char *name, const struct sweep_rule *rule,
		       struct place *place)
{
	int cause = rule->kind == SWEEP_FOLDER ? EISDIR : remove_name(parent, name, 0, place);

	if (cause == EISDIR && rule->kind != SWEEP_FILE)
		cause = remove_name(parent, name, AT_REMOVEDIR, place);
	if (cause == ENOTEMPTY || cause == EEXIST) {
		if (place->depth == DEPTH_MAX)
			return 0;
		int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		return sweep_open(fd, rule->kind == SWEEP_TREE ? everything : rule->inside, place);
	}
	if (cause == 0 || cause == EISDIR || cause == ENOTDIR || cause == EBUSY)
		return 0;
	errno = cause;
	return path_failure("remove", place->path);
}

static int sweep_once(DIR *folder, const struct sweep_rule *rules, struct place *place)
{
	size_t end = strlen(place->path);
	int error = 0;

	rewinddir(folder);
	for (const struct dirent *entry; !error && (entry = readdir(folder));) {
		const struct sweep_rule *rule = rules;
		const char *name = entry->d_name;

		while (rule->pattern && !fits(rule, name))
			rule++;
		if (!rule->pattern || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
			continue;
		snprintf(place->path + end, PATH_MAX - end, "/%s", name);
		error = sweep_entry(dirfd(folder), name, rule, place);
		place->path[end] = '\0';
	}
	return error;
}

/* Takes what open() has just returned. Some file systems skip names in a listing that shrinks. */
static int sweep_open(int fd, const struct sweep_rule *rules, struct place *place)
{
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	uint64_t before;
	int error;

	if (!folder) {
		error = errno == ENOENT ? 0 : path_failure("list", place->path);
		if (fd >= 0)
			close(fd);
		return error;
	}
	place->depth++;
	do {
		before = place->removed_count;
		error = sweep_once(folder, rules, place);
	} while (!error && place->removed_count > before);
	place->depth--;
	closedir(folder);
	return error;
}

int sweep(const char *folder, const struct sweep_rule *rules)
{
	struct place place = {0};
	int error = path_format(place.path, "%s", folder);

	return error ? error
		     : sweep_open(open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), rules, &place);
}
