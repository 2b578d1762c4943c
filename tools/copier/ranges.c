/* Nothing is kept open between two ranges, so the host that runs the copy may vanish at any time.
 */
#include "tools/copier/ranges.h"

#include "common/base/failure.h"
#include "tools/cp/contents.h"

#include <sodium.h>
#include <stdlib.h>

#define THREADS (RELAYS_MAX / 2)

struct job {
	struct task task;
	struct copier_range range;
	int answer_fd;
	void (*answer)(int answer_fd, int error);
};

static struct volume store_volume = {.calls = &store_calls, .prefix = "weft:"};
static struct owner_key key;
static struct pool pool; /* these three are there while store_volume has a client */

static const struct volume *volume_of(const struct copier_path *path)
{
	return path->is_in_store ? &store_volume : &local_volume;
}

static int blame(int error, const char *action, const struct copier_path *path)
{
	return error ? failure(error, "it cannot %s %s%s: %s", action, volume_of(path)->prefix,
			       path->text, failure_text(error))
		     : 0;
}

static int open_source(const struct copier_range *range, struct opened *source)
{
	const struct volume *volume = source->volume;
	const char *path = range->source.text;
	struct file_info found;
	int error = volume->calls->stat(volume->client, path, WEFT_NOFOLLOW, &found);

	if (!error && (found.stat.inode != range->inode || found.stat.size != range->size ||
		       !times_are_equal(found.stat.modified, range->modified)))
		error = failure(-ESTALE, "it sees another file by that name");
	return error ? error : volume->calls->open(volume->client, path, &source->handle);
}

static int write_range(const struct copier_range *range, struct opened source, char *buffer)
{
	const struct volume *to = volume_of(&range->temporary);
	struct opened written = {to};
	bool is_source = false;
	int error = to->calls->reopen(to->client, range->temporary.text, &written.handle);

	if (error)
		return blame(error, "open", &range->temporary);
	error = contents_move(source, written, range->part, buffer, &is_source);
	if (!error && range->syncs)
		error = to->calls->fsync(written.handle);
	int closed = to->calls->close(written.handle);
	return is_source ? blame(error, "read", &range->source)
			 : blame(error ? error : closed, "write", &range->temporary);
}

static void run_job(struct task *task, char *buffer)
{
	struct job *job = (struct job *)task;
	struct opened source = {volume_of(&job->range.source)};

	failure_clear();
	store_volume_forget();
	int error = blame(open_source(&job->range, &source), "open", &job->range.source);
	if (!error) {
		error = write_range(&job->range, source, buffer);
		source.volume->calls->close(source.handle);
	}
	job->answer(job->answer_fd, error);
	free(job);
}

static int get_ready(const struct store *store)
{
	struct weft *client;

	if (store_volume.client)
		return 0;
	int error = owner_key_read(store, &key);
	if (!error)
		error = weft_connect(store->path, NULL, &client);
	if (error)
		return error;
	error = pool_init(&pool, THREADS);
	if (error)
		weft_disconnect(client);
	else
		store_volume.client = client;
	return error;
}

static int check_signature(struct copier_range *range, const uint8_t *signature)
{
	uint8_t expected[OWNER_SIGNATURE_BYTES];
	int error = copier_sign(&key, range, expected);

	if (!error && sodium_memcmp(expected, signature, sizeof(expected)) != 0)
		return failure(-EPERM, "the request is not signed by the store's owner");
	return error;
}

void ranges_add(const struct store *store, const struct copier_request *request, int answer_fd,
		void (*answer)(int answer_fd, int error))
{
	struct job *job = malloc(sizeof(*job));
	int error = job ? get_ready(store) : -ENOMEM;

	if (job)
		*job = (struct job){{.run = run_job}, request->range, answer_fd, answer};
	if (!error)
		error = check_signature(&job->range, request->signature);
	if (error) {
		answer(answer_fd, error);
		free(job);
	} else {
		pool_add(&pool, &job->task);
	}
}

void ranges_rest(void)
{
	if (!store_volume.client || !pool_wait(&pool, 0))
		return;
	pool_fini(&pool);
	weft_disconnect(store_volume.client);
	store_volume.client = NULL;
}
