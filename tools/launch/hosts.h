/* Lists of hosts as people and schedulers write them. Functions return 0 or a negative errno with
 * a failure(). */
#pragma once

#include "layout/base.h"

#define HOSTS_MAX 1024
#define HOST_NAME_BYTES_MAX 120

#define HOSTS_ARE_RANGE (-EDOM) /* the error for a name such as node[1-4] */

/* Each host once, in the order of first mention, as HOST or USER@HOST. Zero it to begin. */
struct hosts {
	uint32_t count;
	char names[HOSTS_MAX][HOST_NAME_BYTES_MAX];
};

/* Adds the hosts in text, which it changes. Counts of slots are read and ignored. source_name names
 * the text in messages. */
MUST_CHECK int hosts_parse(struct hosts *hosts, char *text, const char *source_name);

/* The same, and text stays as it is. */
MUST_CHECK int hosts_parse_copy(struct hosts *hosts, const char *text, const char *source_name);

/* Adds the hosts in a file. */
MUST_CHECK int hosts_read(struct hosts *hosts, const char *path);

/* Adds those of --hosts or else of --hostfile. Each is NULL unless it was given. */
MUST_CHECK int hosts_from_flags(struct hosts *hosts, const char *list, const char *path);

/* Returns the names, with separator after all but the last, for the caller to free; or NULL. */
char *hosts_join(const struct hosts *hosts, char separator);

/* Returns the list's name for that host, whatever their users; or NULL. */
const char *hosts_find(const struct hosts *hosts, const char *name);

/* Whether two names are the same, but for their case and a domain that one of them has. */
bool host_is_same(const char *a, const char *b);

/* Whether the list has the host that calls itself own_name. */
bool hosts_include(const struct hosts *hosts, const char *own_name);

/* The parts of USER@HOST. With no user they are 0 and all of name. */
size_t host_user_bytes(const char *name);
const char *host_without_user(const char *name);

/* Whether it is this host's name, or Slurm's for it, whatever the user. */
bool host_is_local(const char *name);

/* Whether the list names no host but this one. */
bool hosts_are_local(const struct hosts *hosts);
