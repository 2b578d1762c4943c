/* Threads that share one client and one open file of libweft, and check what they read back. It is
 * meant to be built with ThreadSanitizer. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <weft.h>

#define THREADS 4
#define ROUNDS 30
#define RUN_BYTES ((uint64_t)1000)
#define RUNS 100
#define SHARE_BYTES (RUNS * RUN_BYTES)

#define MUST(call) must(call, #call)

static struct weft *client;
static struct weft_file *shared;
static struct weft_type *run, *every_fourth_run;

static int64_t must(int64_t result, const char *call)
{
	if (result < 0)
		errx(1, "%s: %s", call, weft_explain((int)result));
	return result;
}

/* Writes the thread's runs of the shared file by datatype, and reads them back by list. */
static void transfer_own_runs(size_t thread, int round)
{
	struct weft_view view = {thread * RUN_BYTES, every_fourth_run};
	char written[SHARE_BYTES], found[SHARE_BYTES];
	struct iovec memory = {found, sizeof(found)};
	struct weft_region regions[RUNS];
	struct weft_request *request;

	memset(written, round * THREADS + (int)thread, sizeof(written));
	MUST(weft_start_write_typed(shared, written, RUNS, run, &view, 0, &request));
	MUST(weft_view_regions(&view, 0, SHARE_BYTES, regions, RUNS));
	MUST(weft_wait(request));
	if (MUST(weft_read_list(shared, &memory, 1, regions, RUNS)) != SHARE_BYTES ||
	    memcmp(found, written, sizeof(found)) != 0)
		errx(1, "thread %zu read wrong data", thread);
	if (round % 10 == 0)
		MUST(weft_fsync(shared));
}

static void count_under_lock(void)
{
	struct weft_file *file;
	uint64_t count = 0;

	MUST(weft_open(client, "count", O_RDWR | O_CREAT, 0644, NULL, &file));
	MUST(weft_lock(file, WEFT_LOCK_EXCLUSIVE, WEFT_LOCK_WAIT, 0, sizeof(count)));
	MUST(weft_read(file, &count, sizeof(count), 0));
	count++;
	MUST(weft_write(file, &count, sizeof(count), 0));
	MUST(weft_close(file));
}

static void change_names(size_t thread)
{
	struct weft_entry entry;
	struct weft_dir *listing;
	char name[32], moved[32];

	snprintf(name, sizeof(name), "made-%zu", thread);
	snprintf(moved, sizeof(moved), "moved-%zu", thread);
	MUST(weft_mkdir(client, name, 0755));
	MUST(weft_rename(client, name, moved, 0));
	MUST(weft_opendir(client, "/", &listing));
	while (MUST(weft_readdir(listing, &entry)))
		continue;
	weft_closedir(listing);
	MUST(weft_rmdir(client, moved));
}

static void *work(void *thread)
{
	for (int round = 0; round < ROUNDS; round++) {
		transfer_own_runs((size_t)thread, round);
		count_under_lock();
		change_names((size_t)thread);
	}
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];

	MUST(weft_connect(NULL, NULL, &client));
	MUST(weft_open(client, "shared", O_RDWR | O_CREAT, 0644, NULL, &shared));
	MUST(weft_type_bytes(RUN_BYTES, &run));
	MUST(weft_type_resized(run, 0, THREADS * RUN_BYTES, &every_fourth_run));
	for (size_t i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, work, (void *)i) != 0)
			errx(1, "cannot start a thread");
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	weft_type_free(every_fourth_run);
	weft_type_free(run);
	MUST(weft_close(shared));
	weft_disconnect(client);
	return 0;
}
