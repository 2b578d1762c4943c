/* Directory handles. An offset is the cookie of the entry before, so it holds whatever happens to
 * the directory. Entries come with their attributes, which spares `ls -l` a request for each. */
#include "fuse/batches.h"
#include "fuse/entries.h"
#include "fuse/handlers.h"
#include "fuse/sums.h"
#include "layout/parts.h"

#include <stdlib.h>

#define OFFSET_AFTER_DOT 1
#define OFFSET_AFTER_DOTS 2

struct directory {
	pthread_mutex_t mutex;
	struct listing listing;
	bool fetched;
	size_t next; /* the entry after the last one given out */
};

struct page {
	fuse_req_t request;
	char *buffer;
	size_t capacity, used;
};

static struct directory *directory_of(const struct fuse_file_info *info)
{
	return (struct directory *)(uintptr_t)info->fh;
}

static void directory_free(struct directory *directory)
{
	listing_fini(&directory->listing);
	pthread_mutex_destroy(&directory->mutex);
	free(directory);
}

static void on_opendir(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	struct directory *directory = malloc(sizeof(*directory));

	if (!directory) {
		reply_status(request, -ENOMEM);
		return;
	}
	*directory = (struct directory){.listing = {mount.client, number}};
	pthread_mutex_init(&directory->mutex, NULL);
	info->fh = (uintptr_t)directory;
	if (fuse_reply_open(request, info) != 0)
		directory_free(directory);
}

static void on_releasedir(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	struct directory *directory = directory_of(info);

	(void)number;
	pthread_mutex_lock(&directory->mutex); /* the last readdir may still be on its way out */
	pthread_mutex_unlock(&directory->mutex);
	directory_free(directory);
	reply_status(request, 0);
}

/* Finds the offset in the batch, or fetches the batch that follows it. Offset 0 is a rewind. */
static int seek_to(struct directory *directory, uint64_t offset)
{
	struct listing *listing = &directory->listing;

	if (directory->fetched && offset > 0) {
		directory->next = 0;
		while (directory->next < listing->count &&
		       listing->entries[directory->next].cookie <= offset)
			directory->next++;
		if (offset >= listing->after_cookie &&
		    (directory->next < listing->count || listing->complete))
			return 0;
	}
	directory->next = 0;

	int error = batches_fetch(listing, offset);

	directory->fetched = !error;
	return error;
}

static bool has_room(const struct page *page, const char *name)
{
	return fuse_add_direntry_plus(page->request, NULL, 0, name, NULL, 0) <=
	       page->capacity - page->used;
}

static void add(struct page *page, const char *name, const struct fuse_entry_param *entry,
		uint64_t offset_after)
{
	page->used += fuse_add_direntry_plus(page->request, page->buffer + page->used,
					     page->capacity - page->used, name, entry,
					     (off_t)offset_after);
}

/* A node id of 0 tells the kernel to cache nothing. */
static struct fuse_entry_param bare_entry(struct referent referent)
{
	return (struct fuse_entry_param){
		.attr = {.st_ino = referent.inode, .st_mode = referent.type}};
}

static void add_dots(struct page *page, const struct listing *listing, uint64_t offset)
{
	struct fuse_entry_param self = bare_entry((struct referent){listing->directory, S_IFDIR});
	struct fuse_entry_param parent = bare_entry((struct referent){listing->parent, S_IFDIR});

	if (offset < OFFSET_AFTER_DOT)
		add(page, ".", &self, OFFSET_AFTER_DOT);
	if (offset < OFFSET_AFTER_DOTS)
		add(page, "..", &parent, OFFSET_AFTER_DOTS);
}

static void add_entries(struct page *page, const struct directory *directory)
{
	const struct listing *listing = &directory->listing;

	for (size_t i = directory->next; i < listing->count; i++) {
		const struct listed_entry *listed = &listing->entries[i];
		struct referent referent;
		struct inode inode;
		double seconds;

		if (!has_room(page, listed->name))
			break;

		bool current = entries_find(listing->directory, listed->name, &referent) &&
			       referent.inode == listed->referent.inode &&
			       nodes_get_cached(referent.inode, &inode, &seconds) &&
			       !inode_has_parts(&inode);
		struct fuse_entry_param entry =
			current ? names_show(listing->directory, listed->name, &inode, seconds)
				: bare_entry(listed->referent);

		add(page, listed->name, &entry, listed->cookie);
	}
}

static void on_readdirplus(fuse_req_t request, fuse_ino_t number, size_t bytes, off_t offset,
			   struct fuse_file_info *info)
{
	struct directory *directory = directory_of(info);
	struct page page = {request, malloc(bytes), bytes};

	request_begin(request);
	sums_note_listing(number);
	pthread_mutex_lock(&directory->mutex);

	int error = page.buffer ? seek_to(directory, (uint64_t)offset) : -ENOMEM;
	if (!error) {
		add_dots(&page, &directory->listing, (uint64_t)offset);
		add_entries(&page, directory);
	}
	pthread_mutex_unlock(&directory->mutex);
	/* A directory that has been removed is empty. */
	if (error && error != -ESTALE)
		reply_status(request, error);
	else
		fuse_reply_buf(request, page.buffer, page.used);
	free(page.buffer);
}

static void on_fsyncdir(fuse_req_t request, fuse_ino_t number, int data_only,
			struct fuse_file_info *info)
{
	(void)data_only;
	(void)info;
	request_begin(request);
	reply_status(request, names_sync(mount.client, number));
}

void listings_add_handlers(struct fuse_lowlevel_ops *table)
{
	table->opendir = on_opendir;
	table->readdirplus = on_readdirplus;
	table->releasedir = on_releasedir;
	table->fsyncdir = on_fsyncdir;
}
