/* What a host tells `weft add` and `weft drain` of itself, through the store's directory. */
#pragma once

#include "common/store/disks.h"
#include "server/launch/host_copies.h"

/* Zero it to begin. */
struct host_report {
	bool has_told;
	struct disk_room rooms[DISKS_MAX]; /* as last told */
};

/* Tells the room on the host's disks, if that has changed much. On a drained host that has deleted
 * its last copy, it removes the folders that held them, and tells that. For the watch. */
void host_report_update(struct host_report *report, const struct host_copies *copies);
