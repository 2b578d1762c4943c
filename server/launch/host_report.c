/* What cannot be told is tried again in the next round. */
#include "server/launch/host_report.h"

#include "common/store/drained.h"
#include "common/store/tending.h"
#include "server/launch/copy_folder.h"

#include <string.h>

static bool differs_much(uint64_t told_bytes, uint64_t bytes)
{
	return MAX(told_bytes, bytes) - MIN(told_bytes, bytes) > MAX(told_bytes / 32, MIB);
}

static void tell_room(struct host_report *report, const struct host_copies *copies)
{
	struct disk_room rooms[DISKS_MAX] = {0};
	bool is_news = !report->has_told;

	for (uint32_t disk = 0; disk < disks_count(copies->store); disk++) {
		rooms[disk] = disk_measure(copies->store, disk);
		is_news |= differs_much(report->rooms[disk].free_bytes, rooms[disk].free_bytes);
	}
	if (!is_news)
		return;
	report->has_told = tending_write_room(copies->store, copies->host, rooms);
	memcpy(report->rooms, rooms, sizeof(rooms));
}

static bool holds_any(const struct host_copies *copies)
{
	for (uint32_t i = 0; i < copies->held_count; i++)
		if (copies->held[i].stage != HELD_FREE)
			return true;
	return false;
}

void host_report_update(struct host_report *report, const struct host_copies *copies)
{
	const struct store *store = copies->store;

	tell_room(report, copies);
	if (!holds_any(copies) && host_is_drained(store, copies->host) &&
	    !host_is_cleared(store, copies->host) && copy_folders_remove_parents(store))
		host_note_cleared(store, copies->host);
}
