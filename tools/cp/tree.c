/* Copying an item of any kind, and all beneath it. */
#include "tools/cp/tree.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "layout/containers/list.h"
#include "tools/cp/contents.h"
#include "tools/cp/leftovers.h"
#include "tools/cp/links.h"
#include "tools/cp/xattrs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct listing {
	const struct item *directory;
	struct leftovers leftovers;
	bool existed;
	char *buffer;
};

static void copy_item(struct task *task, char *buffer);

static int learn_info(struct item *item)
{
	const struct volume *from = item->route->from;
	struct progress *progress = &item->route->copy->progress;
	int error = item->has_file_info ? 0
					: from->calls->stat(from->client, item->source,
							    WEFT_NOFOLLOW, &item->file_info);

	if (error || S_ISDIR(item->file_info.stat.mode))
		return error;
	progress->files_found++;
	progress->bytes_found += S_ISREG(item->file_info.stat.mode) ? item->file_info.stat.size : 0;
	return 0;
}

void tree_add(struct item *item, char *buffer)
{
	struct pool *pool = &item->route->copy->pool;
	int error = learn_info(item);

	item->task.run = copy_item;
	if (error) {
		item_fail_source(item, "find", error);
		free(item);
	} else if (buffer && !S_ISDIR(item->file_info.stat.mode) && pool_is_crowded(pool)) {
		copy_item(&item->task, buffer);
	} else {
		pool_add(pool, &item->task);
	}
}

static int offer_entry(void *context, const char *name, const struct file_info *file_info)
{
	struct listing *listing = context;
	const struct item *directory = listing->directory;

	if (directory->route->copy->must_stop)
		return -ECANCELED;
	struct item *item =
		item_new(directory->route, directory->source, directory->destination, name);
	if (!item)
		return -ECANCELED;
	item->may_exist = listing->existed;
	item->has_file_info = file_info;
	if (file_info)
		item->file_info = *file_info;
	leftovers_remove(&listing->leftovers, item->destination);
	tree_add(item, listing->buffer);
	return 0;
}

/* Until the end a directory is open to its owner, whatever mode it is to have. */
static int make_directory(const struct item *item, const struct file_info *existing)
{
	struct route *route = item->route;
	const struct volume *to = route->to;
	int error = 0;

	if (!existing) {
		error = to->calls->mkdir(to->client, item->destination, S_IRWXU);
		error = error == -EEXIST ? 0 : error; /* another copy may be filling it too */
	} else if ((existing->stat.mode & S_IRWXU) != S_IRWXU) {
		error = to->calls->set_stat(
			to->client, item->destination, 0, WEFT_SET_MODE,
			&(struct weft_stat){.mode = existing->stat.mode | S_IRWXU});
	}
	if (!error && item->is_operand)
		error = to->calls->stat(to->client, item->destination, 0, &route->top);
	return error;
}

/* Takes the item over. If it returns true, that lasts until tree_finish(). */
static bool begin_directory(struct item *item, const struct file_info *existing)
{
	struct copy *copy = item->route->copy;
	int error = !item->is_operand && route_is_same_file(item->route, &item->file_info,
							    &item->route->top)
			    ? failure(-EINVAL, "it would be a copy of a directory into itself")
			    : make_directory(item, existing);

	if (error) {
		item_fail_destination(item, "create", error);
		free(item);
		return false;
	}
	pthread_mutex_lock(&copy->mutex);
	LL_PREPEND(copy->directories, item);
	pthread_mutex_unlock(&copy->mutex);
	return true;
}

static void copy_directory(struct item *item, const struct file_info *existing, char *buffer)
{
	const struct volume *from = item->route->from;
	struct listing listing = {.directory = item, .existed = existing, .buffer = buffer};

	if (!begin_directory(item, existing))
		return;
	if (existing)
		leftovers_init(&listing.leftovers, item->route->to, item->destination);
	int error = from->calls->list(from->client, item->source, offer_entry, &listing);
	if (error)
		item_fail_source(item, "list", error);
	leftovers_fini(&listing.leftovers);
}

static int make_special(const struct item *item, const char *temporary)
{
	const struct volume *from = item->route->from, *to = item->route->to;
	const struct weft_stat *stat = &item->file_info.stat;
	char destination[PATH_MAX];

	if (!S_ISLNK(stat->mode))
		return to->calls->mknod(to->client, temporary, (stat->mode & S_IFMT) | 0600,
					stat->device);
	int bytes =
		from->calls->readlink(from->client, item->source, destination, sizeof(destination));
	return bytes < 0 ? bytes : to->calls->symlink(to->client, destination, temporary);
}

static void copy_special(struct item *item)
{
	char temporary[PATH_MAX];
	int error = item_temporary_path(item, temporary);

	if (!error)
		error = make_special(item, temporary);
	if (!error)
		error = item_publish(item, temporary);
	if (error)
		item_fail_destination(item, "create", error);
	else
		item->route->copy->progress.files_copied++;
	free(item);
}

static bool links_agree(const struct item *item)
{
	const struct volume *from = item->route->from, *to = item->route->to;
	char wanted[PATH_MAX], found[PATH_MAX];

	return from->calls->readlink(from->client, item->source, wanted, sizeof(wanted)) >= 0 &&
	       to->calls->readlink(to->client, item->destination, found, sizeof(found)) >= 0 &&
	       strcmp(wanted, found) == 0;
}

/* Passes over what an earlier run finished, after bringing its attributes up to date. */
static bool skip_if_finished(const struct item *item, const struct file_info *existing,
			     char *buffer)
{
	struct copy *copy = item->route->copy;
	const struct weft_stat *wanted = &item->file_info.stat, *found = &existing->stat;

	if (item->is_outdated || !item_matches(item, existing) ||
	    (S_ISLNK(wanted->mode) && !links_agree(item)))
		return false;
	if (S_ISREG(wanted->mode) && copy->verifies &&
	    contents_compare(item, item->destination, buffer) != 1)
		return false;
	bool is_alike = wanted->mode == found->mode && wanted->uid == found->uid &&
			wanted->gid == found->gid;
	if ((is_alike ? xattrs_update(item, existing)
		      : item_set_attributes(item, item->destination)) != 0)
		return false;
	copy->progress.files_skipped++;
	copy->progress.bytes_passed += S_ISREG(wanted->mode) ? wanted->size : 0;
	return true;
}

static bool same_on_this_host(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/* The link may lead from one volume into the other, which only the kernel can follow. */
static bool link_leads_to(const struct item *item, const struct file_info *existing)
{
	const struct volume *from = item->route->from, *to = item->route->to;
	char source[PATH_MAX], destination[PATH_MAX];
	struct file_info followed;

	if (from->calls->stat(from->client, item->source, 0, &followed) == 0 &&
	    route_is_same_file(item->route, &followed, existing))
		return true;
	if (path_format(destination, "%s%s", to->prefix, item->destination) != 0 ||
	    from->calls->readlink(from->client, item->source, source, sizeof(source)) < 0)
		return false;
	return (source[0] == '/' || path_format(source, "%s%s", from->prefix, item->source) == 0) &&
	       same_on_this_host(source, destination);
}

/* cp would write a file into a device or a pipe; a rename would destroy that instead. */
static int check_replaceable(const struct item *item, const struct file_info *existing)
{
	uint32_t wanted = item->file_info.stat.mode, found = existing->stat.mode;

	if (route_is_same_file(item->route, &item->file_info, existing))
		return failure(-EEXIST, "it is the same file as its source");
	if (S_ISLNK(wanted) && !S_ISLNK(found) && link_leads_to(item, existing))
		return failure(-EEXIST, "its source is a symbolic link to it");
	if (S_ISDIR(wanted) != S_ISDIR(found))
		return failure(-EEXIST, S_ISDIR(found)
						? "it is a directory, and its source is not"
						: "its source is a directory, and it is not");
	if (S_ISREG(wanted) && !S_ISREG(found) && !S_ISLNK(found))
		return failure(-EEXIST, "it is a device, a pipe or a socket");
	return 0;
}

/* Returns 1 if something is at the destination, or 0 if not; or frees the item, and returns -1. */
static int look_at_destination(struct item *item, struct file_info *existing)
{
	const struct volume *to = item->route->to;
	int error = -ENOENT;

	if (item->route->copy->must_stop)
		error = -ECANCELED;
	else if (item->may_exist)
		error = to->calls->stat(to->client, item->destination, WEFT_NOFOLLOW, existing);
	if (error == -ENOENT)
		return 0;
	if (!error)
		error = check_replaceable(item, existing);
	if (!error)
		return 1;
	item_fail_destination(item, "replace", error);
	free(item);
	return -1;
}

bool tree_enter(struct item *item)
{
	struct file_info existing;
	int found = look_at_destination(item, &existing);

	return found >= 0 && begin_directory(item, found ? &existing : NULL);
}

static void copy_item(struct task *task, char *buffer)
{
	struct item *item = (struct item *)task;
	uint32_t mode = item->file_info.stat.mode;
	struct file_info existing;
	int found = look_at_destination(item, &existing);

	if (found < 0 || (!S_ISDIR(mode) && links_take_over(item)))
		return;
	if (S_ISDIR(mode))
		copy_directory(item, found ? &existing : NULL, buffer);
	else if (found && skip_if_finished(item, &existing, buffer))
		free(item);
	else if (S_ISREG(mode))
		contents_copy(item, buffer);
	else
		copy_special(item);
}

void tree_finish(struct copy *copy)
{
	links_finish(copy);
	while (copy->directories) {
		struct item *item = copy->directories;
		int error =
			copy->must_stop ? 0 : route_sync_directory(item->route, item->destination);

		if (error)
			item_fail_destination(item, "sync", error);
		error = copy->must_stop ? 0 : item_set_attributes(item, item->destination);
		if (error)
			item_fail_destination(item, "set the mode and times of", error);
		copy->directories = item->next;
		free(item);
	}
}
