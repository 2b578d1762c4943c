/* The file run/copies.HOST. A rank that tends that host's copies of target N locks its byte N. It
 * also writes there what room the host has, which no daemon tells of a disk without copies. */
#pragma once

#include "common/store/disks.h"

/* Makes it if need be. Returns a descriptor, or -1. */
int tending_open(const struct store *store, const char *host);

/* Whether such a rank is alive there. */
bool tending_goes_on(const struct store *store, const char *host);

/* Calls visit with each host of which that is true. */
void tending_visit_hosts(const struct store *store, void (*visit)(void *context, const char *host),
			 void *context);

/* These take one room for each of the store's disks, and return whether they succeeded. */
bool tending_write_room(const struct store *store, const char *host, const struct disk_room *rooms);
bool tending_read_room(const struct store *store, const char *host, struct disk_room *rooms);
