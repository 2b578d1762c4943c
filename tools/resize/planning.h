/* Chooses hosts and disks for the copies that a store lacks. It only changes maps in memory. */
#pragma once

#include "common/store/disks.h"
#include "tools/launch/hosts.h"
#include "tools/support/survey.h"

struct wishes {
	uint32_t copies;      /* of each target */
	struct hosts leaving; /* by their own names */
};

struct planning {
	const struct survey *survey;
	const struct wishes *wishes;
	uint32_t host_count;
	struct planned_host {
		char name[ADDRESS_HOST_MAX];
		bool answers; /* if not, only a lock shows that it is alive */
		uint32_t copies;
		struct planned_disk {
			bool is_measured, is_full;
			uint32_t copies;
			uint64_t id;
			uint64_t free_bytes; /* less what is on its way there */
		} disks[DISKS_MAX];
	} hosts[HOSTS_MAX];
};

/* About what a copy in the survey's map of a target has yet to receive. */
uint64_t planning_bytes_to_come(const struct survey *survey, uint32_t target,
				const struct map_copy *copy);

/* Finds the hosts that stay, and their room. */
void planning_begin(struct planning *planning, const struct survey *survey,
		    const struct wishes *wishes);

/* Marks the copies that are to leave, and adds those that a map then lacks. Returns 1 if that has
 * changed it, 0 if not, or a negative errno with a failure() if the hosts or their room will not
 * do. */
MUST_CHECK int planning_revise(struct planning *planning, uint32_t target, struct map *map);
