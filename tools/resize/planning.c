/* A copy goes to the host that has the fewest, of those that have room and none of its target.
 * Its disk there is chosen likewise, and named in the map: the host does not know the
 * copy's size. */
#include "tools/resize/planning.h"

#include "common/base/failure.h"
#include "common/base/size.h"
#include "common/store/drained.h"
#include "common/store/tending.h"
#include "tools/support/copies.h"
#include "tools/support/output.h"

#include <stdio.h>
#include <string.h>

#define COPY_BYTES_MIN (32 * MIB) /* for its database and ballast */
#define FULL_BYTES (8 * MIB)      /* with less room, a copy may never be finished */

static struct planned_host *find_host(struct planning *planning, const char *name)
{
	for (uint32_t i = 0; i < planning->host_count; i++)
		if (strcmp(planning->hosts[i].name, name) == 0)
			return &planning->hosts[i];
	return NULL;
}

/* NULL if it is not to get copies. */
static struct planned_host *list_host(struct planning *planning, const char *name)
{
	struct planned_host *host = find_host(planning, name);

	if (host || planning->host_count == HOSTS_MAX ||
	    hosts_find(&planning->wishes->leaving, name) ||
	    host_is_drained(planning->survey->store, name))
		return host;
	host = &planning->hosts[planning->host_count++];
	*host = (struct planned_host){0};
	snprintf(host->name, sizeof(host->name), "%s", name);
	return host;
}

static uint64_t bytes_of(const struct survey *survey, uint32_t target)
{
	return survey->answers[target].error ? 0 : survey->answers[target].status.bytes_allocated;
}

/* A primary may not have heard of the copy yet. */
uint64_t planning_bytes_to_come(const struct survey *survey, uint32_t target,
				const struct map_copy *copy)
{
	struct copies copies = copies_of(survey, target);

	if (copy->state != COPY_BEHIND || copy->is_leaving)
		return 0;
	for (uint32_t i = 0; i < copies.count; i++)
		if (copies.each[i].id == copy->id)
			return copy_bytes_to_come(&copies.each[i], &survey->answers[target]);
	return bytes_of(survey, target);
}

/* Two data folders may be on one file system. */
static void take_room(struct planned_host *host, uint32_t index, uint64_t bytes)
{
	for (struct planned_disk *disk = host->disks; disk < host->disks + DISKS_MAX; disk++)
		if (disk->id == host->disks[index].id)
			disk->free_bytes -= MIN(disk->free_bytes, bytes);
}

/* As its daemon says, or else as was planned. A store without maps gives its copies no ids. */
static uint32_t disk_of(const struct survey *survey, uint32_t target, const struct map *map,
			uint32_t id)
{
	struct copies copies = copies_of(survey, target);
	const struct map_copy *listed = map_find(map, id);
	uint32_t disk = listed && listed->planned_disk ? listed->planned_disk - 1 : 0;

	for (const struct copy_status *copy = copies.each; copy < copies.each + copies.count;
	     copy++)
		if (copy->pid && MAX(copy->id, FIRST_COPY) == id)
			disk = copy->disk;
	return MIN(disk, disks_count(survey->store) - 1);
}

static void note_room(struct planned_disk *disk, struct disk_room room)
{
	disk->is_measured = true;
	disk->id = room.id;
	disk->free_bytes = MAX(disk->free_bytes, room.free_bytes);
	disk->is_full = disk->free_bytes < FULL_BYTES;
}

static void note_copies(struct planning *planning, uint32_t target)
{
	struct copies copies = copies_of(planning->survey, target);

	for (const struct copy_status *copy = copies.each; copy < copies.each + copies.count;
	     copy++) {
		struct planned_host *host = copy->pid ? list_host(planning, copy->host) : NULL;
		uint32_t disk = MIN(copy->disk, DISKS_MAX - 1);

		if (!host)
			continue;
		host->answers = true;
		host->copies++;
		host->disks[disk].copies++;
		note_room(&host->disks[disk], (struct disk_room){copy->disk_id, copy->free_bytes});
	}
}

/* A daemon's word on its disk is fresher than its rank's, and leaves out the reserve. */
static void note_rank(void *context, const char *name)
{
	struct planning *planning = context;
	const struct store *store = planning->survey->store;
	struct planned_host *host = list_host(planning, name);
	struct disk_room rooms[DISKS_MAX];

	if (!host || !tending_read_room(store, name, rooms))
		return;
	for (uint32_t disk = 0; disk < disks_count(store); disk++)
		if (!host->disks[disk].is_measured)
			note_room(&host->disks[disk], rooms[disk]);
}

static void take_room_for_unfinished(struct planning *planning, uint32_t target)
{
	const struct survey *survey = planning->survey;
	const struct map *map = &survey->maps[target];

	for (const struct map_copy *copy = map->copies; copy < map->copies + map->count; copy++) {
		struct planned_host *host = find_host(planning, copy->address.host);

		if (host)
			take_room(host, disk_of(survey, target, map, copy->id),
				  planning_bytes_to_come(survey, target, copy));
	}
}

void planning_begin(struct planning *planning, const struct survey *survey,
		    const struct wishes *wishes)
{
	planning->survey = survey;
	planning->wishes = wishes;
	planning->host_count = 0;
	for (uint32_t target = 0; target < survey->store->target_count; target++)
		note_copies(planning, target);
	tending_visit_hosts(survey->store, note_rank, planning);
	for (uint32_t target = 0; target < survey->store->target_count; target++)
		take_room_for_unfinished(planning, target);
}

/* Whether it is unfinished, and its disk has filled up. */
static bool is_stuck(struct planning *planning, uint32_t target, const struct map *map,
		     const struct map_copy *copy)
{
	const struct planned_host *host = find_host(planning, copy->address.host);

	return host && copy->state != COPY_CURRENT &&
	       host->disks[disk_of(planning->survey, target, map, copy->id)].is_full;
}

static uint32_t count_on(const struct map *map, const char *host, bool only_staying)
{
	uint32_t count = 0;

	for (const struct map_copy *copy = map->copies; copy < map->copies + map->count; copy++)
		count += strcmp(copy->address.host, host) == 0 &&
			 !(only_staying && (copy->is_leaving || copy->state == COPY_LOST));
	return count;
}

/* Of copies that share a host, the primary stays. */
static bool must_leave(struct planning *planning, uint32_t target, const struct map *map,
		       const struct map_copy *copy, bool spreads)
{
	return hosts_find(&planning->wishes->leaving, copy->address.host) ||
	       is_stuck(planning, target, map, copy) ||
	       (spreads && copy->id != map->primary && count_on(map, copy->address.host, true) > 1);
}

/* Those that answer are listed first. */
static bool is_better(const struct planned_host *host, const struct planned_host *best)
{
	return !best || (host->answers && host->copies < best->copies);
}

/* If its host has been added again, one that was to leave is as good as a new one. */
static bool keep_copy(struct planning *planning, uint32_t target, struct map *map)
{
	for (struct map_copy *copy = map->copies; copy < map->copies + map->count; copy++) {
		if (copy->is_leaving && copy->state != COPY_LOST &&
		    find_host(planning, copy->address.host) &&
		    !is_stuck(planning, target, map, copy) &&
		    count_on(map, copy->address.host, true) == 0) {
			copy->is_leaving = false;
			return true;
		}
	}
	return false;
}

/* Returns -1 if none has room. One that has another copy of the target comes last. */
static int choose_disk(const struct survey *survey, uint32_t target, const struct map *map,
		       const struct planned_host *host, uint64_t bytes)
{
	uint64_t loads[DISKS_MAX] = {0};
	int best = -1;

	for (const struct map_copy *copy = map->copies; copy < map->copies + map->count; copy++)
		if (strcmp(copy->address.host, host->name) == 0)
			loads[disk_of(survey, target, map, copy->id)] += UINT32_MAX;
	for (int i = 0, count = (int)disks_count(survey->store); i < count; i++) {
		const struct planned_disk *disk = &host->disks[i];

		loads[i] += disk->copies;
		if ((!disk->is_measured || disk->free_bytes >= bytes) &&
		    (best < 0 || loads[i] < loads[best]))
			best = i;
	}
	return best;
}

static bool may_take(const struct planned_host *host, const struct map *map)
{
	return map->shares_hosts || count_on(map, host->name, false) == 0;
}

/* Names the hosts that could have had a copy but for their room, or else says that none could. */
static int refuse(struct planning *planning, uint32_t target, const struct map *map, uint64_t bytes)
{
	const char *name = NULL;
	char size[SIZE_TEXT_MAX], more[32] = "";
	uint32_t count = 0;

	for (const struct planned_host *host = planning->hosts;
	     host < planning->hosts + planning->host_count; host++) {
		bool lacks_room = may_take(host, map);

		for (const struct map_copy *copy = map->copies; copy < map->copies + map->count;
		     copy++)
			lacks_room |= strcmp(copy->address.host, host->name) == 0 &&
				      is_stuck(planning, target, map, copy);
		if (lacks_room && count++ == 0)
			name = host->name;
	}
	if (count == 0)
		return failure(-EHOSTUNREACH,
			       "%u cop%s %u host%s, and only %u can take one of target %u; add "
			       "hosts with 'weft add --hosts'",
			       map->wanted_copies, map->wanted_copies == 1 ? "y needs" : "ies need",
			       map->wanted_copies, plural(map->wanted_copies),
			       MIN(planning->host_count, map->wanted_copies - 1), target);
	if (count > 1)
		snprintf(more, sizeof(more), " and %u more", count - 1);
	return failure(-ENOSPC,
		       "no host has room for the %s of target %u: %s%s %s too full; remove files, "
		       "or add hosts with 'weft add --hosts'",
		       size_format(bytes, size), target, name, more, count > 1 ? "are" : "is");
}

static int add_copy(struct planning *planning, uint32_t target, struct map *map)
{
	uint64_t bytes = bytes_of(planning->survey, target) + COPY_BYTES_MIN;
	struct planned_host *best = NULL;
	uint32_t best_disk = 0;

	for (struct planned_host *host = planning->hosts;
	     host < planning->hosts + planning->host_count; host++) {
		int disk = may_take(host, map) && is_better(host, best)
				   ? choose_disk(planning->survey, target, map, host, bytes)
				   : -1;

		if (disk >= 0) {
			best = host;
			best_disk = (uint32_t)disk;
		}
	}
	if (!best)
		return refuse(planning, target, map, bytes);

	struct address address = {0};

	memcpy(address.host, best->name, sizeof(address.host));
	map_add(map, &address)->planned_disk =
		planning->survey->store->has_disks ? best_disk + 1 : 0;
	best->copies++;
	best->disks[best_disk].copies++;
	take_room(best, best_disk, bytes);
	return 0;
}

int planning_revise(struct planning *planning, uint32_t target, struct map *map)
{
	uint32_t wanted = MAX(map->wanted_copies, planning->wishes->copies);
	bool spreads = map->shares_hosts && (planning->host_count >= MAX(wanted, 2) ||
					     planning->wishes->leaving.count > 0);
	bool has_changed = spreads || wanted != map->wanted_copies;
	int error = 0;

	map->wanted_copies = wanted;
	map->shares_hosts &= !spreads;
	for (struct map_copy *copy = map->copies; copy < map->copies + map->count; copy++) {
		bool begins_leaving =
			!copy->is_leaving && must_leave(planning, target, map, copy, spreads);

		copy->is_leaving |= begins_leaving;
		has_changed |= begins_leaving;
	}
	for (; !error && map_has_vacancy(map); has_changed = true)
		error = keep_copy(planning, target, map) ? 0 : add_copy(planning, target, map);
	return error ? error : has_changed;
}
