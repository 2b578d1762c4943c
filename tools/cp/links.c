/* Files with several names. */
#include "tools/cp/links.h"

#include "common/base/failure.h"
#include "layout/containers/list.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static int compare_files(const void *left, const void *right)
{
	const struct item *a = left, *b = right;
	const uint64_t first[] = {(uintptr_t)a->route->from->client, a->file_info.disk,
				  a->file_info.stat.inode};
	const uint64_t second[] = {(uintptr_t)b->route->from->client, b->file_info.disk,
				   b->file_info.stat.inode};

	return memcmp(first, second, sizeof(first));
}

bool links_take_over(struct item *item)
{
	struct copy *copy = item->route->copy;
	struct item *first = item->file_info.stat.links > 1
				     ? item_new(item->route, item->source, item->destination, NULL)
				     : NULL;

	if (!first)
		return false;
	first->file_info = item->file_info;
	pthread_mutex_lock(&copy->mutex);
	struct item **known = tsearch(first, &copy->first_names, compare_files);
	bool is_new = known && *known == first, is_further = known && !is_new;
	if (is_further)
		LL_PREPEND(copy->links, item);
	pthread_mutex_unlock(&copy->mutex);
	if (!is_new)
		free(first);
	return is_further;
}

/* Returns 1 if it made the link, or 0 if that was there already. */
static int make_link(const struct item *item, const struct item *first)
{
	const struct volume *to = item->route->to;
	struct file_info copied, existing;
	char temporary[PATH_MAX];

	if (to->calls->stat(to->client, first->destination, WEFT_NOFOLLOW, &copied) != 0 ||
	    !item_matches(first, &copied))
		return failure(-EAGAIN, "its other name, %s%s, was not copied", to->prefix,
			       first->destination);
	if (item->may_exist &&
	    to->calls->stat(to->client, item->destination, WEFT_NOFOLLOW, &existing) == 0 &&
	    existing.disk == copied.disk && existing.stat.inode == copied.stat.inode)
		return 0;
	int error = item_temporary_path(item, temporary);
	if (!error)
		error = to->calls->link(to->client, first->destination, temporary);
	if (!error)
		error = item_rename(item, temporary);
	return error ? error : 1;
}

void links_finish(struct copy *copy)
{
	while (copy->links) {
		struct item *item = copy->links;
		struct item **first = tfind(item, &copy->first_names, compare_files);
		int made = copy->must_stop ? -ECANCELED : make_link(item, *first);

		if (made < 0)
			item_fail_destination(item, "link", made);
		copy->progress.files_copied += made > 0;
		copy->progress.files_skipped += made == 0;
		copy->links = item->next;
		free(item);
	}
	tdestroy(copy->first_names, free);
	copy->first_names = NULL;
}
