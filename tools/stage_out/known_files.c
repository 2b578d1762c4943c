/* What a mirror remembers of its source. */
#include "tools/stage_out/known_files.h"

#include "layout/containers/hash.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct known_file {
	/* The time of the last change cannot be set back, unlike that of the last write. */
	uint64_t inode, size;
	struct weft_time modified, changed;
	enum {
		UNSENT,
		SENT,
		FAILED
	} state;
	bool is_met, was_missed, has_extras;
	char *last_failure;
	struct hash entries;
	struct hash_link hashed;
	char name[];
};

struct known_file *known_file_new(const char *name)
{
	struct known_file *file = calloc(1, sizeof(*file) + strlen(name) + 1);

	if (file)
		memcpy(file->name, name, strlen(name) + 1);
	return file;
}

static void forget(struct known_file *folder, struct known_file *entry)
{
	hash_remove(&folder->entries, &entry->hashed);
	known_file_free(entry);
	folder->has_extras = true;
}

static void forget_entries(struct known_file *folder)
{
	struct known_file *entry, *next;

	HASH_FOREACH_SAFE(&folder->entries, entry, next)
		forget(folder, entry);
}

bool known_file_end_listing(struct known_file *folder, bool is_whole)
{
	struct known_file *entry, *next;
	bool has_missed = false;

	HASH_FOREACH_SAFE(&folder->entries, entry, next) {
		bool is_missed = is_whole && !entry->is_met;

		if (is_missed && entry->was_missed) {
			forget(folder, entry);
			continue;
		}
		has_missed |= is_missed;
		entry->was_missed = is_missed;
		entry->is_met = false;
	}
	return has_missed;
}

bool known_file_has_extras(const struct known_file *folder)
{
	return folder->has_extras;
}

void known_file_set_extras(struct known_file *folder, bool has_extras)
{
	folder->has_extras = has_extras;
}

void known_file_free(struct known_file *file)
{
	forget_entries(file);
	free(file->last_failure);
	free(file);
}

static struct known_file *find(const struct known_file *folder, const char *name)
{
	return hash_find(&folder->entries, name, strlen(name));
}

bool known_file_has_entry(const struct known_file *folder, const char *name)
{
	return find(folder, name) != NULL;
}

int known_file_meet(struct known_file *folder, const char *name, struct known_file **entry)
{
	*entry = find(folder, name);
	if (*entry && (*entry)->is_met)
		return -EEXIST;
	if (!*entry && (*entry = known_file_new(name)))
		hash_add(&folder->entries, &(*entry)->hashed, *entry, (*entry)->name, strlen(name));
	if (!*entry)
		return -ENOMEM;
	(*entry)->is_met = true;
	return 0;
}

void known_file_send(struct known_file *file, const struct file_info *file_info)
{
	file->inode = file_info->stat.inode;
	file->size = file_info->stat.size;
	file->modified = file_info->stat.modified;
	file->changed = file_info->stat.changed;
	file->state = SENT;
	if (!S_ISDIR(file_info->stat.mode))
		forget_entries(file);
}

bool known_file_fail(struct known_file *file, const char *text)
{
	bool is_news = text && (!file->last_failure || strcmp(file->last_failure, text) != 0);

	if (is_news) {
		free(file->last_failure);
		file->last_failure = strdup(text);
	}
	file->state = text ? FAILED : UNSENT;
	return is_news;
}

static bool is_version(const struct known_file *file, const struct weft_stat *stat)
{
	return file->inode == stat->inode && file->size == stat->size &&
	       times_are_equal(file->modified, stat->modified) &&
	       times_are_equal(file->changed, stat->changed);
}

bool known_file_is_out(const struct known_file *file, const struct file_info *file_info)
{
	return file->state == SENT && is_version(file, &file_info->stat);
}

const char *known_file_failure(const struct known_file *file, const struct file_info *file_info)
{
	return file->state == FAILED && is_version(file, &file_info->stat) ? file->last_failure
									   : NULL;
}
