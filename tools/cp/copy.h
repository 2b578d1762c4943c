/* One run of `weft cp` or round of a stage-out, and the items that it copies. Each item is a task
 * for the pool. Whatever is not a directory is made under a temporary name, and renamed when it is
 * whole. */
#pragma once

#include "tools/cp/pool.h"
#include "tools/cp/progress.h"
#include "tools/cp/volume.h"

#define TEMPORARY_PREFIX ".weft-partial-"
#define TEMPORARY_STEM_BYTES (sizeof(TEMPORARY_PREFIX) + 8)

struct copy_failure {
	const struct item *item; /* NULL if there was no memory for it */
	bool is_source;
	int error; /* -EAGAIN if the source changed meanwhile */
	const char *text;
};

struct copy {
	bool verifies, syncs;
	bool waits_for_writers; /* a source that is open for writing counts as changed */
	struct spread *spread;  /* or NULL */
	void (*note_failure)(struct copy *copy,
			     const struct copy_failure *failure); /* any thread */
	struct pool pool;
	struct progress progress;
	atomic_bool must_stop;

	/* What is left for the end, under mutex. */
	pthread_mutex_t mutex;
	struct item *directories; /* children before their parents */
	struct item *links;       /* further names of files in first_names */
	void *first_names;        /* a tsearch() tree of items */
};

/* One operand's way from its source to its destination. */
struct route {
	struct copy *copy;
	const struct volume *from, *to;
	struct file_info top; /* the destination directory, so that the walk never enters it */
};

struct item {
	struct task task;
	struct route *route;
	struct file_info file_info;
	bool has_file_info;
	bool may_exist; /* false in a directory that this run made */
	bool is_operand;
	bool is_outdated;  /* its copy, even if that has the same size and time */
	bool stays_here;   /* no other host helps with it */
	void *context;     /* for note_failure() */
	struct item *next; /* in one of the copy's lists */
	const char *source, *destination;
	char paths[];
};

/* name, unless NULL, is added to both paths. Notes a failure, and then returns NULL. Free the
 * item with free(). */
struct item *item_new(struct route *route, const char *source, const char *destination,
		      const char *name);

/* Tells the copy that something failed for the source or the destination. */
void item_fail_source(const struct item *item, const char *action, int error);
void item_fail_destination(const struct item *item, const char *action, int error);

bool is_temporary(const char *name);

/* The start of every temporary name that any run gives to this path's last part. */
void temporary_stem(const char *path, char stem[TEMPORARY_STEM_BYTES]);

/* Whether the run that made a temporary of this name and age may still be going. */
bool temporary_may_be_in_use(const char *name, const struct file_info *file_info);

/* The functions below return 0 or a negative errno, and leave reporting it to the caller. */
MUST_CHECK int item_temporary_path(const struct item *item, char path[PATH_MAX]);

/* Gives a path on the destination's volume the source's owner, mode, times and extended
 * attributes. */
MUST_CHECK int item_set_attributes(const struct item *item, const char *path);

/* Sets a temporary's attributes and gives it the final name. Removes it if that fails. */
MUST_CHECK int item_publish(const struct item *item, const char *temporary);

/* Likewise for one that has its attributes, such as a further link. */
MUST_CHECK int item_rename(const struct item *item, const char *temporary);

/* Fails with -EAGAIN if the source is no longer what its file_info says. */
MUST_CHECK int item_check_unchanged(const struct item *item);

/* If the copy syncs, waits until the names in a directory that it has filled are on the disk. */
MUST_CHECK int route_sync_directory(const struct route *route, const char *path);

/* Whether the destination has the source's kind, size and time. */
bool item_matches(const struct item *item, const struct file_info *existing);

/* Whether what the route's two volumes say is of one file. */
bool route_is_same_file(const struct route *route, const struct file_info *source,
			const struct file_info *destination);
