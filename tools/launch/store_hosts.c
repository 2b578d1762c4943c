/* The hosts on which a store runs. mpirun does not say which host failed it, and waits for ever for
 * a silent one. So a command runs under several at once, on fewer hosts each, down to one. */
#include "tools/launch/store_hosts.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/base/size.h"
#include "common/base/text.h"
#include "common/process/command_line.h"
#include "common/process/process.h"
#include "tools/launch/mpirun.h"

#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define GROUPS_MAX 16
#define END_TIMEOUT_MS 200

/* One mpirun. With no hosts, it runs on those that it finds for itself. */
struct group {
	uint32_t first, count;
	pid_t pid;
	int output, errors;
	char complaint[MPIRUN_COMPLAINT_MAX];
};

uint32_t store_hosts_timeout_ms(const char *value)
{
	uint32_t seconds;
	int error = count_parse(value ? value : "8", 1, 3600, &seconds);

	if (error)
		command_misused("--wait: %s", failure_text(error));
	return seconds * 1000;
}

static int group_start(struct group *group, const struct store_hosts *store_hosts,
		       const char *const *command)
{
	struct mpirun mpirun;
	char *names = hosts_join(&store_hosts->hosts, group->first, group->count, ',');
	int error = names ? mpirun_init(&mpirun, store_hosts->interface) : -ENOMEM;

	group->pid = 0;
	group->output = memfd_create("output", MFD_CLOEXEC);
	group->errors = memfd_create("errors", MFD_CLOEXEC);
	if (!error && (group->output < 0 || group->errors < 0))
		error = failure(-errno, "cannot keep the output of mpirun: %m");
	if (!error) {
		mpirun_add(&mpirun, "--map-by", "ppr:1:node", NULL);
		if (group->count > 0)
			mpirun_add(&mpirun, "--host", names, NULL);
		for (; *command; command++)
			mpirun_add(&mpirun, *command, NULL);
		group->pid = mpirun_start(&mpirun, group->output, group->errors);
		error = MIN(group->pid, 0);
	}
	free(names);
	return error;
}

/* Returns whether the command succeeded everywhere. */
static bool group_wait(struct group *group, uint64_t deadline_ms)
{
	char how[EXIT_TEXT_MAX];
	uint64_t now_ms = clock_ms();
	int status;

	if (group->pid <= 0)
		return false;
	bool timed_out = !process_wait(group->pid, MAX(deadline_ms, now_ms) - now_ms, &status);
	if (timed_out)
		mpirun_end(group->pid, END_TIMEOUT_MS);
	else if (status == 0)
		return true;
	if (timed_out)
		snprintf(group->complaint, sizeof(group->complaint),
			 "no answer in time (see --wait)");
	else if (mpirun_complaint(group->errors, 0, group->complaint)[0] == '\0')
		snprintf(group->complaint, sizeof(group->complaint), "mpirun %s",
			 process_exit_text(status, how));
	return false;
}

static void group_fini(struct group *group)
{
	close(group->output);
	close(group->errors);
}

static bool group_finish(struct group *group, const struct store_hosts *store_hosts,
			 const char *const *command, uint64_t deadline_ms)
{
	for (int failures = 1; !group_wait(group, deadline_ms); failures++) {
		if (group->pid <= 0 || !mpirun_deserves_try(failures, group->complaint))
			return false;
		group_fini(group);
		if (group_start(group, store_hosts, command) != 0)
			return false;
		deadline_ms = MAX(deadline_ms, clock_ms() + store_hosts->timeout_ms);
	}
	return true;
}

static int run_on_range(struct store_hosts *store_hosts, const char *const *command,
			uint32_t timeout_ms, uint32_t first, uint32_t count)
{
	struct group groups[GROUPS_MAX];
	bool succeeded[GROUPS_MAX];
	uint32_t group_count = MIN(count, GROUPS_MAX), started = 0;
	uint64_t deadline_ms = clock_ms() + timeout_ms;
	int error = 0;

	for (; !error && started < group_count; started++) {
		struct group *group = &groups[started];

		group->first = first + started * count / group_count;
		group->count = first + (started + 1) * count / group_count - group->first;
		error = group_start(group, store_hosts, command);
	}
	for (uint32_t i = 0; i < started; i++) {
		succeeded[i] = group_finish(&groups[i], store_hosts, command, deadline_ms);
		group_fini(&groups[i]);
	}
	for (uint32_t i = 0; !error && i < started; i++) {
		char *name = store_hosts->hosts.names[groups[i].first];

		if (!succeeded[i] && groups[i].count > 1) {
			error = run_on_range(store_hosts, command, timeout_ms, groups[i].first,
					     groups[i].count);
		} else if (!succeeded[i]) {
			command_say("host %s: %s", name, groups[i].complaint);
			name[0] = '\0';
		}
	}
	return error;
}

int store_hosts_run(struct store_hosts *store_hosts, const char *const *command,
		    uint32_t timeout_ms)
{
	struct hosts *hosts = &store_hosts->hosts;
	uint32_t count = hosts->count;
	int error = run_on_range(store_hosts, command, timeout_ms, 0, count);

	hosts->count = 0;
	for (uint32_t i = 0; i < count; i++) {
		if (hosts->names[i][0] != '\0')
			memmove(hosts->names[hosts->count++], hosts->names[i], HOST_NAME_BYTES_MAX);
	}
	return error ? error : (int)(count - hosts->count);
}

int store_hosts_find_weftd(char path[PATH_MAX])
{
	return program_find_own("weftd", "../server/launch/weftd", path);
}

int store_hosts_probe(struct store_hosts *store_hosts)
{
	char weftd[PATH_MAX];
	const char *const command[] = {weftd, "--version", NULL};
	int error = store_hosts_find_weftd(weftd);

	return error ? error : store_hosts_run(store_hosts, command, store_hosts->timeout_ms);
}

static int find_allocation(struct store_hosts *store_hosts)
{
	static const char *const command[] = {"/bin/uname", "-n", NULL};
	uint64_t deadline_ms = clock_ms() + store_hosts->timeout_ms;
	struct group group = {0};
	char path[32];
	int error = group_start(&group, store_hosts, command);

	if (!error && !group_finish(&group, store_hosts, command, deadline_ms))
		error = failure(-EHOSTUNREACH,
				"mpirun cannot start a program on the hosts that it knows: %s",
				group.complaint);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", group.output);
	if (!error)
		error = hosts_read(&store_hosts->hosts, path);
	group_fini(&group);
	/* They answer in any order, and new targets follow this one. */
	qsort(store_hosts->hosts.names, store_hosts->hosts.count, HOST_NAME_BYTES_MAX,
	      (int (*)(const void *, const void *))strverscmp);
	return error;
}

int store_hosts_choose(struct store_hosts *store_hosts, const struct store *store)
{
	struct hosts *hosts = &store_hosts->hosts;

	if (hosts->count > 0)
		return 0;
	int error = find_allocation(store_hosts);
	store_hosts->is_allocation = !hosts_are_local(hosts);
	if (error || store_hosts->is_allocation || !store)
		return error;
	hosts->count = 0;
	error = store_hosts_recall(store_hosts, store);
	hosts->count = MAX(hosts->count, 1); /* this host's name is still first */
	return error;
}

static int recall(struct hosts *hosts, const struct store *store)
{
	char path[PATH_MAX];
	int error = path_format(path, "%s/hosts", store->path);

	if (!error)
		error = hosts_read(hosts, path);
	return error == -ENOENT ? 0 : error;
}

int store_hosts_recall(struct store_hosts *store_hosts, const struct store *store)
{
	static char interface[IF_NAMESIZE + 2];
	char path[PATH_MAX];

	if (!store_hosts->interface && path_format(path, "%s/interface", store->path) == 0 &&
	    file_read(path, interface, sizeof(interface)) > 0)
		store_hosts->interface = text_trim(interface);
	return recall(&store_hosts->hosts, store);
}

/* Writes a line to a file of the store, or removes the file if line is NULL. */
static int note(const struct store *store, const char *name, const char *line)
{
	char path[PATH_MAX], *text;
	int error = path_format(path, "%s/%s", store->path, name);

	if (error)
		return error;
	if (!line)
		return unlink(path) == 0 || errno == ENOENT ? 0 : path_failure("remove", path);
	if (asprintf(&text, "%s\n", line) < 0)
		return -ENOMEM;
	error = file_replace(path, text, 0644);
	free(text);
	return error;
}

int store_hosts_remember(const struct store_hosts *store_hosts, const struct store *store,
			 bool adds)
{
	static struct hosts all;

	all = store_hosts->hosts;
	int error = adds ? recall(&all, store) : 0;
	if (error)
		return error;
	bool is_local = hosts_are_local(&all);
	char *names = hosts_join(&all, 0, all.count, '\n');
	error = names ? note(store, "hosts", is_local ? NULL : names) : -ENOMEM;
	free(names);
	if (!error && (!adds || store_hosts->interface))
		error = note(store, "interface", is_local ? NULL : store_hosts->interface);
	return error;
}
