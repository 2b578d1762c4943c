/* What copying any kind of item takes. */
#include "tools/cp/copy.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/process/process.h"
#include "tools/cp/xattrs.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define TEMPORARY_IDLE_SECONDS 600 /* after which another host's is taken to be abandoned */

static void note_failure(const struct route *route, struct copy_failure noted, const char *action,
			 const char *path)
{
	char text[2 * PATH_MAX];

	snprintf(text, sizeof(text), "cannot %s %s%s: %s", action,
		 (noted.is_source ? route->from : route->to)->prefix, path,
		 failure_text(noted.error));
	failure_clear();
	noted.text = text;
	route->copy->progress.failures++;
	route->copy->note_failure(route->copy, &noted);
}

void item_fail_source(const struct item *item, const char *action, int error)
{
	note_failure(item->route, (struct copy_failure){item, true, error}, action, item->source);
}

void item_fail_destination(const struct item *item, const char *action, int error)
{
	note_failure(item->route, (struct copy_failure){item, false, error}, action,
		     item->destination);
}

static char *put_path(char *end, const char *folder, const char *name)
{
	end = stpcpy(end, folder);
	if (name && end[-1] != '/')
		*end++ = '/';
	return stpcpy(end, name ? name : "") + 1;
}

struct item *item_new(struct route *route, const char *source, const char *destination,
		      const char *name)
{
	size_t name_bytes = name ? strlen(name) : 0;
	struct item *item =
		malloc(sizeof(*item) + strlen(source) + strlen(destination) + 2 * (name_bytes + 2));

	if (!item) {
		note_failure(route, (struct copy_failure){NULL, true, -ENOMEM}, "copy", source);
		return NULL;
	}
	*item = (struct item){.route = route, .source = item->paths};
	char *second = put_path(item->paths, source, name);
	put_path(second, destination, name);
	item->destination = second;
	return item;
}

static uint32_t hash_of(const char *text)
{
	static const unsigned char key[crypto_shorthash_KEYBYTES];
	unsigned char hash[crypto_shorthash_BYTES];

	crypto_shorthash(hash, (const unsigned char *)text, strlen(text), key);
	return (uint32_t)hash[0] << 24 | hash[1] << 16 | hash[2] << 8 | hash[3];
}

bool is_temporary(const char *name)
{
	return strncmp(name, TEMPORARY_PREFIX, strlen(TEMPORARY_PREFIX)) == 0;
}

void temporary_stem(const char *path, char stem[TEMPORARY_STEM_BYTES])
{
	snprintf(stem, TEMPORARY_STEM_BYTES, TEMPORARY_PREFIX "%08" PRIx32,
		 hash_of(basename(path)));
}

/* The name is STEM-HOST-PID-SERIAL, in hexadecimal. */
int item_temporary_path(const struct item *item, char path[PATH_MAX])
{
	static atomic_uint serial;
	const char *destination = item->destination;
	char stem[TEMPORARY_STEM_BYTES], host[ADDRESS_HOST_MAX];

	temporary_stem(destination, stem);
	return path_format(path, "%.*s%s-%" PRIx32 "-%x-%x",
			   (int)(basename(destination) - destination), destination, stem,
			   hash_of(this_host(host)), (unsigned)getpid(), serial++);
}

bool temporary_may_be_in_use(const char *name, const struct file_info *file_info)
{
	char host[ADDRESS_HOST_MAX], *rest;
	struct process_info process;

	if (strlen(name) < TEMPORARY_STEM_BYTES)
		return false;
	if (strtoul(name + TEMPORARY_STEM_BYTES, &rest, 16) != hash_of(this_host(host)) ||
	    *rest != '-')
		return time(NULL) - file_info->stat.changed.seconds < TEMPORARY_IDLE_SECONDS;
	pid_t pid = (pid_t)strtol(rest + 1, NULL, 16);
	return pid != getpid() && process_look_up(pid, &process);
}

/* The library checks no permissions, so the kernel's rules for chown are applied here. */
int item_set_attributes(const struct item *item, const char *path)
{
	const struct volume *to = item->route->to;
	struct weft_stat values = item->file_info.stat;
	unsigned fields = WEFT_SET_ACCESSED | WEFT_SET_MODIFIED;
	uid_t self = geteuid();

	if (self == 0)
		fields |= WEFT_SET_UID;
	else if (values.uid != self && !S_ISDIR(values.mode))
		values.mode &= ~(uint32_t)S_ISUID;
	if (self == 0 || values.gid == getegid() || group_member(values.gid))
		fields |= WEFT_SET_GID;
	else if (!S_ISDIR(values.mode))
		values.mode &= ~(uint32_t)S_ISGID;
	if (!S_ISLNK(values.mode))
		fields |= WEFT_SET_MODE;
	/* The mode may forbid them. */
	int error = xattrs_copy(item, path, &values.mode);
	return error ? error
		     : to->calls->set_stat(to->client, path, WEFT_NOFOLLOW, fields, &values);
}

int item_rename(const struct item *item, const char *temporary)
{
	const struct volume *to = item->route->to;
	int error = to->calls->rename(to->client, temporary, item->destination, 0);

	if (error)
		to->calls->unlink(to->client, temporary);
	return error;
}

int item_publish(const struct item *item, const char *temporary)
{
	const struct volume *to = item->route->to;
	int error = item_set_attributes(item, temporary);

	if (!error)
		return item_rename(item, temporary);
	to->calls->unlink(to->client, temporary);
	return error;
}

int item_check_unchanged(const struct item *item)
{
	const struct volume *from = item->route->from;
	const struct weft_stat *then = &item->file_info.stat;
	struct file_info now;
	int error = from->calls->stat(from->client, item->source, WEFT_NOFOLLOW, &now);

	if (error)
		return error;
	/* A writer may have come and gone, and set the time of its write back. */
	bool may_have_writer =
		now.is_being_written || !times_are_equal(now.stat.changed, then->changed);

	if (now.stat.inode != then->inode || now.stat.size != then->size ||
	    !times_are_equal(now.stat.modified, then->modified) ||
	    (may_have_writer && item->route->copy->waits_for_writers))
		return failure(-EAGAIN, "it changed during the copy");
	return 0;
}

int route_sync_directory(const struct route *route, const char *path)
{
	return route->copy->syncs ? route->to->calls->sync_directory(route->to->client, path) : 0;
}

/* Some file systems keep only whole seconds. */
bool item_matches(const struct item *item, const struct file_info *existing)
{
	const struct weft_stat *wanted = &item->file_info.stat, *found = &existing->stat;
	bool may_be_coarse = !item->route->to->client && found->modified.nanoseconds == 0;

	return (wanted->mode & S_IFMT) == (found->mode & S_IFMT) && wanted->size == found->size &&
	       wanted->device == found->device &&
	       wanted->modified.seconds == found->modified.seconds &&
	       (wanted->modified.nanoseconds == found->modified.nanoseconds || may_be_coarse);
}

bool route_is_same_file(const struct route *route, const struct file_info *source,
			const struct file_info *destination)
{
	return route->from->client == route->to->client && source->disk == destination->disk &&
	       source->stat.inode == destination->stat.inode;
}
