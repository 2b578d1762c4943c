/* A hand-off between threads costs as much as a request, so one thread at a time reads, and serves
 * what it has read itself. Another takes over the reading when requests queue up, or when the first
 * has been gone for a millisecond. So a lone caller is served by one warm thread, and yet no
 * request waits behind a slow one. */
#include "fuse/loop.h"

#include "common/base/clock.h"
#include "common/base/spin.h"
#include "common/process/process.h"
#include "common/process/service.h"
#include "fuse/dispatch.h"
#include "fuse/ending.h"
#include "fuse/mount.h"
#include "fuse/negotiation.h"

#include <linux/fuse.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define THREADS_MAX 512
#define IDLE_THREADS_MAX 8
#define TAKE_OVER_AFTER_US 1000
#define STANDBY_RESTS_AFTER_US 10000 /* waking it costs the reader as much as a request */
#define RELEASE_WAIT_US_MAX 1000000

static struct {
	pthread_mutex_t mutex;
	pthread_cond_t standby_woken, idle_woken, all_gone;
	unsigned thread_count, idle_count;
	bool has_reader, reader_sleeps;
	bool has_standby;   /* a thread that watches for the reader to be missed */
	bool standby_rests; /* until the reader wakes */
	bool reader_wanted;
	uint64_t reader_left_us;
	bool stopping;
	int error;
	int stopped_fd; /* readable once stopping */
} threads = {.mutex = PTHREAD_MUTEX_INITIALIZER,
	     .idle_woken = PTHREAD_COND_INITIALIZER,
	     .all_gone = PTHREAD_COND_INITIALIZER};

static atomic_uint releases_under_way;
static atomic_uint_least64_t last_release_us;

static void *work(void *unused);

/* The next four need the mutex. */

static int add_thread(void)
{
	pthread_t thread;
	/* Those that wait for the kernel's pages do not count: it may need a request served. */
	int error = threads.thread_count < THREADS_MAX + mount.notices
			    ? thread_start(&thread, work, NULL)
			    : -EAGAIN;

	if (!error) {
		pthread_detach(thread);
		threads.thread_count++;
	}
	return error;
}

static void stand_by(void)
{
	threads.has_standby = true;
	while (!threads.stopping && !threads.reader_wanted) {
		uint64_t missed_us = threads.has_reader ? 0 : clock_us() - threads.reader_left_us;

		if (missed_us >= TAKE_OVER_AFTER_US)
			break;

		struct timespec deadline =
			clock_deadline(CLOCK_MONOTONIC, TAKE_OVER_AFTER_US - missed_us);

		threads.standby_rests =
			threads.reader_sleeps &&
			clock_us() - threads.reader_left_us > STANDBY_RESTS_AFTER_US;
		if (threads.standby_rests)
			pthread_cond_wait(&threads.standby_woken, &threads.mutex);
		else
			pthread_cond_timedwait(&threads.standby_woken, &threads.mutex, &deadline);
	}
	threads.has_standby = false;
}

/* Returns false if the thread is to end. */
static bool become_reader(void)
{
	while (threads.has_reader && threads.has_standby && !threads.stopping) {
		if (threads.idle_count == IDLE_THREADS_MAX)
			return false;
		threads.idle_count++;
		pthread_cond_wait(&threads.idle_woken, &threads.mutex);
		threads.idle_count--;
	}
	if (threads.has_reader)
		stand_by();
	if (threads.stopping)
		return false;
	threads.has_reader = true;
	threads.reader_wanted = false;
	if (!threads.has_standby && threads.idle_count > 0)
		pthread_cond_signal(&threads.idle_woken);
	else if (!threads.has_standby)
		add_thread(); /* without it, requests wait for a thread to come free */
	return true;
}

static void stop(int error)
{
	threads.stopping = true;
	threads.error = threads.error ? threads.error : error;
	eventfd_write(threads.stopped_fd, 1);
	pthread_cond_broadcast(&threads.standby_woken);
	pthread_cond_broadcast(&threads.idle_woken);
}

static void set_reader_sleeps(bool sleeps)
{
	pthread_mutex_lock(&threads.mutex);
	threads.reader_sleeps = sleeps;
	if (!sleeps && threads.standby_rests)
		pthread_cond_signal(&threads.standby_woken);
	pthread_mutex_unlock(&threads.mutex);
}

/* Returns 1 if a request is waiting, 0 if not, or -1 if it is time to stop. */
static int look(int timeout_ms)
{
	struct pollfd watched[] = {{fuse_session_fd(mount.session), POLLIN},
				   {threads.stopped_fd, POLLIN}};

	if (poll(watched, ARRAY_LENGTH(watched), timeout_ms) <= 0)
		return 0;
	return watched[1].revents ? -1 : 1;
}

/* Returns its length, 0 if it is time to stop, or a negative errno. */
static int read_request(struct fuse_buf *buffer)
{
	uint64_t started_us = clock_us();

	for (;;) {
		int result = fuse_session_receive_buf(mount.session, buffer);

		if (result != -EAGAIN && result != -EINTR)
			return result;
		if (spin_again(started_us))
			continue;
		set_reader_sleeps(true);
		result = look(-1);
		set_reader_sleeps(false);
		if (result < 0)
			return 0;
	}
}

/* For the reader. Returns what look() does, but skips it while one caller has the mount to itself:
 * what is behind that caller's request is mostly its RELEASE or FORGET, which are not worth a
 * thread. */
static int look_behind(const struct fuse_in_header *request)
{
	static uint32_t last_caller;
	bool alone = request->pid == 0 || request->pid == last_caller;

	if (request->pid != 0)
		last_caller = request->pid;
	return alone ? 0 : look(0);
}

/* Is entered and left with the mutex. */
static void serve_one(struct fuse_buf *buffer)
{
	pthread_mutex_unlock(&threads.mutex);

	int result = read_request(buffer);
	const struct fuse_in_header *request = buffer->mem;
	uint32_t opcode = result > 0 ? request->opcode : 0;
	int behind = result > 0 ? look_behind(request) : 0;

	releases_under_way += opcode == FUSE_RELEASE;
	pthread_mutex_lock(&threads.mutex);
	threads.has_reader = false;
	threads.reader_left_us = clock_us();
	threads.reader_wanted = behind > 0;
	if (result <= 0)
		stop(MIN(result, 0));
	else if (behind > 0)
		pthread_cond_signal(&threads.standby_woken);
	pthread_mutex_unlock(&threads.mutex);

	if (result > 0)
		dispatch_request(buffer);
	if (opcode == FUSE_RELEASE) {
		last_release_us = clock_us();
		releases_under_way--;
	}
	pthread_mutex_lock(&threads.mutex);
}

static void *work(void *unused)
{
	struct fuse_buf buffer = {0};

	(void)unused;
	pthread_mutex_lock(&threads.mutex);
	while (become_reader())
		serve_one(&buffer);
	free(buffer.mem);
	if (--threads.thread_count == 0)
		pthread_cond_signal(&threads.all_gone);
	pthread_mutex_unlock(&threads.mutex);
	return NULL;
}

static uint64_t last_request_ms(void)
{
	pthread_mutex_lock(&threads.mutex);

	uint64_t milliseconds = threads.reader_left_us / 1000;

	pthread_mutex_unlock(&threads.mutex);
	return milliseconds;
}

static bool await_event_that_stops(int signal_fd)
{
	struct pollfd watched[] = {{signal_fd, POLLIN}, {threads.stopped_fd, POLLIN}};

	if (poll(watched, ARRAY_LENGTH(watched), mount.is_ending ? USE_POLL_MS : -1) <= 0)
		return mount.is_ending && ending_is_due(last_request_ms());
	if (watched[1].revents || service_take_signal(signal_fd) != SIGTERM)
		return true;
	ending_begin();
	return false;
}

/* A thread that drops pages waits for their reads and writes, so those are served to the end. */
static void await_stop(int signal_fd)
{
	while (!await_event_that_stops(signal_fd))
		continue;
	mount.closing = true;
	while (mount.notices > 0 && poll(&(struct pollfd){threads.stopped_fd, POLLIN}, 1, 1) <= 0)
		continue;
}

int loop_serve(int signal_fd)
{
	int error = negotiation_run();

	if (error)
		return error;
	clock_condition_init(&threads.standby_woken);
	threads.stopped_fd = eventfd(0, EFD_CLOEXEC);
	if (threads.stopped_fd < 0 ||
	    fcntl(fuse_session_fd(mount.session), F_SETFL, O_NONBLOCK) != 0)
		return -errno;
	pthread_mutex_lock(&threads.mutex);
	error = add_thread();
	pthread_mutex_unlock(&threads.mutex);
	if (!error)
		await_stop(signal_fd);

	pthread_mutex_lock(&threads.mutex);
	stop(error);
	while (threads.thread_count > 0)
		pthread_cond_wait(&threads.all_gone, &threads.mutex);
	pthread_mutex_unlock(&threads.mutex);
	close(threads.stopped_fd);
	return threads.error;
}

bool loop_await_releases(void)
{
	uint64_t started_us = clock_us();

	while (releases_under_way > 0 && clock_us() - started_us < RELEASE_WAIT_US_MAX)
		usleep(100);
	return last_release_us + RELEASE_WAIT_US_MAX > started_us;
}
