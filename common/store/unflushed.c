/* A mount's note is one byte of state and its path. A host's list of losses is run/unflushed.HOST.
 * On a full disk either stays empty, which still tells of the loss. */
#include "common/store/unflushed.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/process/process.h"
#include "common/store/process_list.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOSSES_PREFIX "unflushed."
#define IDLE "-"
#define WRITING "w"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char note_path[PATH_MAX];
static int note = -1;
static int writers;

static void record_loss(const struct store *store, const char *host, const char *mount_path,
			const char *cause)
{
	char path[PATH_MAX], escaped[PATH_MAX];

	if (path_format(path, "%s/run/" LOSSES_PREFIX "%s", store->path, host))
		return;

	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0644);

	if (fd < 0)
		return;
	dprintf(fd, "%s: %s\n", text_escape(mount_path, escaped, sizeof(escaped)), cause);
	close(fd);
}

void unflushed_begin(const struct store *store, const char *mount_path)
{
	if (process_list_path(store, ROLE_NOTE, getpid(), note_path))
		note = open(note_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (note >= 0)
		dprintf(note, IDLE "%s", mount_path);
}

void unflushed_count_writers(int change)
{
	pthread_mutex_lock(&mutex);

	bool was_writing = writers > 0;

	writers += change;
	if (note >= 0 && was_writing != (writers > 0))
		(void)!pwrite(note, was_writing ? IDLE : WRITING, 1, 0);
	pthread_mutex_unlock(&mutex);
}

void unflushed_end(const struct store *store, const char *mount_path, int error)
{
	char host[ADDRESS_HOST_MAX];

	if (error)
		record_loss(store, this_host(host), mount_path, failure_text(error));
	unlink(note_path);
}

static bool collect_any(const struct store *store, const char *host, const char *text)
{
	record_loss(store, host, text[0] && text[1] ? text + 1 : "a mount", "its process died");
	return true;
}

static bool collect_writing(const struct store *store, const char *host, const char *text)
{
	return text[0] != WRITING[0] || collect_any(store, host, text);
}

void unflushed_collect(const struct store *store, bool all)
{
	process_list_take_notes(store, false, all ? collect_any : collect_writing);
}

/* An idle mount may be alive, and keeps its note. */
static bool collect_passed_over(const struct store *store, const char *host, const char *text)
{
	if (text[0] != WRITING[0])
		return false;
	record_loss(store, host, text + 1, "its host was passed over");
	return true;
}

void unflushed_collect_passed_over(const struct store *store)
{
	process_list_take_notes(store, true, collect_passed_over);
}

static void read_losses(const struct store *store, int fd, const char *host, unflushed_sayer *say)
{
	FILE *file = fdopen(fd, "r");
	char *line = NULL;
	size_t capacity = 0;
	bool is_empty = true;

	for (; file && getline(&line, &capacity, file) > 0; is_empty = false)
		say(store, host, text_trim(line));
	if (is_empty)
		say(store, host, "a mount: it could not record why (is the store's disk full?)");
	free(line);
	if (file)
		fclose(file);
	else
		close(fd);
}

bool unflushed_take(const struct store *store, bool all_hosts, unflushed_sayer *say)
{
	DIR *run = folder_open(store->path, "run");
	char here[ADDRESS_HOST_MAX];
	bool any = false;

	for (const char *name; (name = folder_next(run, LOSSES_PREFIX));) {
		const char *host = name + strlen(LOSSES_PREFIX);

		if (!all_hosts && strcmp(host, this_host(here)) != 0)
			continue;
		read_losses(store, openat(dirfd(run), name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC),
			    host, say);
		unlinkat(dirfd(run), name, 0);
		any = true;
	}
	return any;
}
