/* One rank's state for an open file. */
#pragma once

#include "engine/engine.h"
#include "engine/error.h"
#include "engine/first_open.h"
#include "engine/types/datatype.h"

#include <pthread.h>

struct view {
	uint64_t displacement;
	struct datatype *filetype; /* as it lies in the file */
	uint64_t etype_bytes;      /* likewise */
	enum representation representation;
	/* Kept for MPI_File_get_view. */
	const char *datarep;
	MPI_Datatype etype_handle;
	MPI_Datatype filetype_handle;
};

/* What tells whether a collective call is put to the vote on combining. The same on all ranks. */
struct prospect {
	bool may_pay;
	uint64_t straight_calls; /* since one was combined, or the view or the hints were set */
};

struct file {
	/* Fixed once the file is open. */
	MPI_Comm comm;
	int rank;
	int ranks;
	int amode;
	bool readable; /* by its ticket, whatever amode says */
	char *name;
	char *absolute_name;
	struct first_open first_open;
	struct weft_file *handle;

	/* Guards this group. Never held while waiting for a daemon or a rank. */
	pthread_mutex_t mutex;
	struct hints hints;
	struct view view;
	uint64_t position;   /* the individual pointer, as an offset in the view's stream */
	uint64_t shared_key; /* of the daemon's counter that is the shared pointer, likewise */
	bool shared_used;    /* by this rank, or by any as of the last agreement */
	bool atomic;

	/* Only for collective calls, which a program must make one at a time. */
	bool accessed_together[2]; /* in each direction, since the ranks last met */
	struct job *split;
	struct prospect prospects[2]; /* in each direction */
	char *group_buffer;           /* an aggregator's */
	uint64_t group_buffer_bytes;

	/* Locks on the daemons belong to the handle, so a rank's threads hold them in turn. */
	pthread_mutex_t lock_turn;

	/* background.c's */
	size_t job_count;
	struct saved_error unheard;
};

/* What the access mode forbids. */
int file_check_direction(const struct file *file, enum direction direction);
int file_check_not_sequential(const struct file *file);
