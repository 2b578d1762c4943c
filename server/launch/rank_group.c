/* In each round every rank writes the file ROUND.RANK, and rank 0 joins them into ROUND.all, so a
 * round opens a few files for each rank. A file gets its name when it is whole. NFS remembers that
 * a name was missing, so no name is opened before a listing has shown it. */
#include "server/launch/rank_group.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/process/process.h"
#include "common/store/meeting.h"
#include "server/launch/rank_identity.h"

#include <dirent.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PAUSE_MS_MAX 50
#define ALL (-1) /* in place of a rank */

enum state {
	DONE,
	BUSY,
	FAILED,
};

/* The files of the present round. */
struct listing {
	bool has_rank[RANKS_MAX], has_all;
	int first_absent; /* or the group's size */
};

static int name_file(const struct rank_group *group, uint32_t round, int rank, char path[PATH_MAX])
{
	return rank == ALL ? path_format(path, "%s/%u.all", group->folder, round)
			   : path_format(path, "%s/%u.%d", group->folder, round, rank);
}

static int put(const struct rank_group *group, int rank, const void *item, size_t bytes)
{
	char draft[PATH_MAX], path[PATH_MAX];
	int error = path_format(draft, "%s/.%d", group->folder, group->rank);

	if (!error)
		error = name_file(group, group->round, rank, path);
	if (error)
		return error;
	FILE *file = fopen(draft, "we");
	bool is_written = file && fwrite(item, 1, bytes, file) == bytes;
	if (!file || fclose(file) != 0 || !is_written || rename(draft, path) != 0)
		return failure(-errno, "cannot write in %s, where the ranks meet: %m",
			       group->folder);
	return 0;
}

static bool get(const struct rank_group *group, int rank, void *item, size_t bytes)
{
	char path[PATH_MAX];
	FILE *file = name_file(group, group->round, rank, path) ? NULL : fopen(path, "re");
	bool is_whole = file && fread(item, 1, bytes, file) == bytes && fgetc(file) == EOF;

	if (file)
		fclose(file);
	return is_whole;
}

static void discard(const struct rank_group *group, uint32_t round, int rank)
{
	char path[PATH_MAX];

	if (name_file(group, round, rank, path) == 0)
		unlink(path);
}

static int list(const struct rank_group *group, struct listing *listing)
{
	DIR *files = opendir(group->folder);

	*listing = (struct listing){0};
	if (!files)
		return path_failure("list", group->folder);
	for (const struct dirent *file; (file = readdir(files));) {
		char *end;

		if (strtoul(file->d_name, &end, 10) != group->round || *end != '.')
			continue;
		listing->has_all |= strcmp(end, ".all") == 0;
		unsigned long rank = strtoul(end + 1, &end, 10);
		if (*end == '\0' && rank < RANKS_MAX)
			listing->has_rank[rank] = true;
	}
	closedir(files);
	while (listing->first_absent < group->size && listing->has_rank[listing->first_absent])
		listing->first_absent++;
	return 0;
}

/* Returns -EAGAIN while the round is not over. */
static int try_round(const struct rank_group *group, const struct listing *listing, const void *own,
		     char *all, size_t item_bytes)
{
	size_t all_bytes = (size_t)group->size * item_bytes;

	/* One that lacks this rank's item is left from an earlier start of the same name. */
	if (group->rank != 0 && listing->has_all && get(group, ALL, all, all_bytes) &&
	    memcmp(all + (size_t)group->rank * item_bytes, own, item_bytes) == 0)
		return 0;
	/* Rank 0 begins by clearing the folder. */
	int error = listing->has_rank[group->rank] ? 0 : put(group, group->rank, own, item_bytes);
	if (error || group->rank != 0 || listing->first_absent < group->size)
		return error ? error : -EAGAIN;
	for (int rank = 0; rank < group->size; rank++) {
		if (!get(group, rank, all + (size_t)rank * item_bytes, item_bytes))
			return -EAGAIN;
	}
	discard(group, group->round - 1, ALL);
	return put(group, ALL, all, all_bytes);
}

static int explain_silence(const struct rank_group *group, const struct listing *listing,
			   uint32_t timeout_seconds)
{
	int rank = listing->first_absent % group->size;

	if (group->round == 1)
		return failure(-ETIMEDOUT,
			       "rank %d of %d has not come within %u s; it has died, or its host "
			       "does not share %s, or has another version of Weft",
			       rank, group->size, timeout_seconds, group->folder);
	return failure(-ETIMEDOUT, "rank %d on %s has not answered for %u s; it may have died",
		       rank, group->members[rank].host, timeout_seconds);
}

static int pass_time(const struct rank_group *group, uint64_t began_ms)
{
	return group->pause(group->context,
			    (int)MIN(1 + (clock_ms() - began_ms) / 16, PAUSE_MS_MAX));
}

/* Whoever gives up says why, and then ends the others' waits as it leaves. */
static int give_up(struct rank_group *group, int error)
{
	bool is_called_off = error == -ENOENT || error == -ESTALE;

	group->is_broken = true;
	group->speaks = !is_called_off || group->round == 1;
	if (is_called_off)
		return failure(-ECANCELED,
			       "the start was called off, or this host does not share %s",
			       group->folder);
	group->calls_off = true;
	return error;
}

static int gather(struct rank_group *group, const void *own, void *all, size_t item_bytes,
		  uint32_t timeout_seconds)
{
	uint64_t began_ms = clock_ms();
	struct listing listing;

	group->round++;
	int error = put(group, group->rank, own, item_bytes);
	while (!error) {
		error = list(group, &listing);
		if (!error)
			error = try_round(group, &listing, own, all, item_bytes);
		if (!error) {
			discard(group, group->round, group->rank);
			return 0;
		}
		if (error == -EAGAIN && clock_ms() - began_ms > timeout_seconds * 1000ULL)
			error = explain_silence(group, &listing, timeout_seconds);
		else if (error == -EAGAIN)
			error = pass_time(group, began_ms);
	}
	return give_up(group, error);
}

int rank_group_join(struct rank_group *group, uint32_t timeout_seconds)
{
	static struct member own; /* its padding is compared too */

	group->members = calloc((size_t)group->size, sizeof(own));
	if (!group->members)
		return give_up(group, -ENOMEM);
	randombytes_buf(&own.token, sizeof(own.token));
	this_host(own.host);
	if (group->rank == 0)
		meeting_clear(group->folder);
	return gather(group, &own, group->members, sizeof(own), timeout_seconds);
}

int rank_group_share(struct rank_group *group, const void *own, void *all, size_t item_bytes)
{
	return gather(group, own, all, item_bytes, RANK_GROUP_MEETING_SECONDS);
}

int rank_group_agree(struct rank_group *group, int error, uint32_t timeout_seconds)
{
	uint8_t own = error == -EINPROGRESS ? BUSY : error ? FAILED : DONE, all[RANKS_MAX];

	if (group->is_broken)
		return error;
	int wait_error = gather(group, &own, all, sizeof(own), timeout_seconds);
	if (wait_error)
		return wait_error;
	const uint8_t *failed = memchr(all, FAILED, (size_t)group->size);
	if (!failed)
		return memchr(all, BUSY, (size_t)group->size) ? -EINPROGRESS : 0;
	group->speaks = failed == &all[group->rank];
	return own == FAILED ? error : -ECANCELED;
}

void rank_group_leave(struct rank_group *group, uint32_t timeout_seconds)
{
	uint64_t began_ms = clock_ms();
	struct listing listing;

	free(group->members);
	group->members = NULL;
	if (group->calls_off)
		meeting_remove(group->folder);
	if (group->is_broken)
		return;
	group->round++;
	bool is_put = put(group, group->rank, "", 0) == 0;
	if (group->rank != 0)
		return;
	while (is_put && list(group, &listing) == 0 && listing.first_absent < group->size &&
	       clock_ms() - began_ms < timeout_seconds * 1000ULL)
		pass_time(group, began_ms);
	meeting_remove(group->folder);
}
