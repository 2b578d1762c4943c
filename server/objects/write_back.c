/* It takes processor time from the writer, which pays only if a sync follows. So a long write is
 * treated as the last one should have been, unless it is so long that memory might not hold it. */
#include "server/objects/write_back.h"

#include "server/loop/workers.h"

#include <fcntl.h>
#include <unistd.h>

#define JOBS_MAX 4
#define BATCH_BYTES (4 * MIB)
#define UNSYNCED_BYTES_MAX (512 * MIB)

struct job {
	int fd;
	struct byte_range range;
};

static unsigned job_count;
static bool expects_syncs = true;

/* It can block for as long as the disk's queue is full. It takes no error away from a sync. */
static int start_writing(void *argument)
{
	const struct job *job = argument;

	return sync_file_range(job->fd, (off_t)job->range.start,
			       (off_t)(job->range.end - job->range.start), SYNC_FILE_RANGE_WRITE);
}

static void run_job(void *argument)
{
	struct job *job = argument;

	if (worker_run(start_writing, job) == 0)
		this_daemon.counters.bytes_written_back += job->range.end - job->range.start;
	close(job->fd);
	free(job);
	job_count--;
}

static bool start_job(const struct object *object, struct byte_range range)
{
	int fd = job_count < JOBS_MAX ? fcntl(object->fd, F_DUPFD_CLOEXEC, 0) : -1;

	if (fd < 0)
		return false;

	struct job *job = allocate(sizeof(*job));

	*job = (struct job){fd, range};
	job_count++;
	fiber_spawn(run_job, job);
	return true;
}

static void extend(struct byte_range *range, struct byte_range more)
{
	*range = range->end ? (struct byte_range){MIN(range->start, more.start),
						  MAX(range->end, more.end)}
			    : more;
}

/* A batch waits for the next, since other ranks may be about to fill its gaps. */
void write_back_note_write(struct object *object, uint64_t start, uint64_t end)
{
	struct written *written = &object->written;
	uint64_t batches_before = written->bytes / BATCH_BYTES;

	extend(&written->batch, (struct byte_range){start, end});
	written->bytes += end - start;
	if (written->bytes / BATCH_BYTES == batches_before)
		return;
	if (written->earlier.end && (expects_syncs || written->bytes > UNSYNCED_BYTES_MAX) &&
	    start_job(object, written->earlier))
		written->earlier = (struct byte_range){0};
	extend(&written->earlier, written->batch);
	written->batch = (struct byte_range){0};
}

void write_back_note_end(struct object *object, bool is_synced)
{
	if (object->written.bytes >= 2 * BATCH_BYTES)
		expects_syncs = is_synced;
	object->written = (struct written){0};
}
