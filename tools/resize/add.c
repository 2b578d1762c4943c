/* weft add: brings hosts into a running store, or gives it more copies. */
#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/base/size.h"
#include "common/process/command_line.h"
#include "common/store/drained.h"
#include "common/store/growth.h"
#include "common/store/process_list.h"
#include "common/store/settings_file.h"
#include "tools/launch/start.h"
#include "tools/resize/conversion.h"
#include "tools/resize/moving.h"
#include "tools/resize/running.h"
#include "tools/support/commands.h"
#include "tools/support/output.h"
#include "tools/support/store_flags.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct add {
	struct start start; /* on the hosts that were named */
	struct store_hosts old;
	char mount_path[PATH_MAX];
	uint32_t targets; /* to add; 0 for as many on each new host as the others have */
	struct wishes wishes;
};

static void list_others(const struct hosts *all, const struct hosts *left_out, struct hosts *others)
{
	others->count = 0;
	for (uint32_t i = 0; i < all->count; i++)
		if (!hosts_include(left_out, host_without_user(all->names[i])))
			memcpy(others->names[others->count++], all->names[i], HOST_NAME_BYTES_MAX);
}

static uint32_t count_new_hosts(const struct add *add)
{
	static struct hosts new_hosts;

	list_others(&add->start.store_hosts.hosts, &add->old.hosts, &new_hosts);
	return new_hosts.count;
}

static int check_wishes(const struct add *add, const struct store *store)
{
	uint32_t hosts = add->old.hosts.count + count_new_hosts(add);

	if (add->wishes.copies < store->copies)
		return failure(-EINVAL, "%s has %u copies, and that number can only rise",
			       store->path, store->copies);
	if (hosts > 1 && hosts < add->wishes.copies)
		return failure(-EINVAL, "%u copies need %u hosts, and there would be only %u",
			       add->wishes.copies, add->wishes.copies, hosts);
	return 0;
}

/* Targets that an earlier run has left are started in place of new ones. */
static uint32_t choose_target_count(const struct add *add, const struct store *store)
{
	uint32_t each =
		MAX((store->used_count + add->old.hosts.count / 2) / add->old.hosts.count, 1);

	if (store->used_count < store->target_count || count_new_hosts(add) == 0)
		return store->target_count;
	return store->target_count + (add->targets ? add->targets : each * count_new_hosts(add));
}

/* This command's entry in the list of processes is new, so no copy of the directory has it. */
static int probe(struct store_hosts *store_hosts, const struct store *store)
{
	char entry[PATH_MAX];
	const char *const look[] = {"/bin/ls", entry, NULL};

	store_hosts->have_answered = true;
	if (hosts_are_local(&store_hosts->hosts))
		return 0;

	int count = store_hosts_probe(store_hosts);

	if (count > 0)
		return failure(-EHOSTUNREACH, "nothing was added, since %d host%s cannot be used",
			       count, plural(count));
	if (count == 0 && process_list_path(store, ROLE_STARTER, getpid(), entry) &&
	    access(entry, F_OK) == 0)
		count = store_hosts_run(store_hosts, look, store_hosts->timeout_ms);
	return count > 0 ? failure(-ENOTSUP, "nothing was added, since %d host%s not share %s",
				   count, count == 1 ? " does" : "s do", store->path)
			 : count;
}

/* An earlier run has recorded its hosts. One that is lost would hold up every later start. */
static int forget_lost_newcomers(const struct add *add, const struct survey *survey)
{
	static struct hosts holders, idle, lost;
	static struct store_hosts answering;

	running_list_hosts(survey, &holders);
	list_others(&add->old.hosts, &holders, &idle);
	if (hosts_are_local(&idle) || !running_all_are_known(&holders, &add->old.hosts))
		return 0;
	answering = add->old;
	answering.hosts = idle;

	int absent = store_hosts_probe(&answering);

	list_others(&idle, &answering.hosts, &lost);
	return absent <= 0 ? absent : store_hosts_forget(survey->store, &lost);
}

/* A start shares new targets among all its hosts, so the old ones that were named come later. */
static int start_new_hosts_first(struct add *add, const struct survey *survey)
{
	static struct hosts holders;
	static struct start first;
	const struct store *store = survey->store;
	const struct hosts *named = &add->start.store_hosts.hosts;
	struct hosts *new_hosts = &first.store_hosts.hosts;

	first = add->start;
	first.mount_path = first.mount_options = NULL;
	running_list_hosts(survey, &holders);
	list_others(named, store->used_count < store->target_count ? &holders : &add->old.hosts,
		    new_hosts);

	int error = new_hosts->count > 0 && new_hosts->count < named->count
			    ? start_store(store->path, &first)
			    : 0;

	return error ? error : start_store(store->path, &add->start);
}

/* The records have the names that the hosts give themselves. */
static int end_draining(const struct store *store, const struct hosts *hosts)
{
	DIR *records = folder_open(store->path, STORE_DRAINED_NAME);
	int error = 0;

	for (const char *name; (name = folder_next(records, ""));)
		if (!error && hosts_include(hosts, name))
			error = host_set_drained(store, name, false);
	return error;
}

static int add_hosts(struct add *add, struct survey *survey)
{
	const struct store *store = survey->store;
	struct store_hosts *named = &add->start.store_hosts;
	uint32_t target_count = choose_target_count(add, store);

	if (count_new_hosts(add) > 0 && start_check_reachable(survey) != 0)
		return failure(-EBUSY, "the store is running for one host alone; first run 'weft "
				       "down', and 'weft up' with --interface");
	if (target_count > TARGETS_MAX)
		return failure(-EINVAL, "a store has at most %d targets, and this would have %u",
			       TARGETS_MAX, target_count);
	named->interface = add->old.interface;
	add->start.has_remote_peers = add->old.hosts.count + count_new_hosts(add) > 1;

	int error = store_hosts_choose(named, store);

	if (!error)
		error = probe(named, store);
	if (!error)
		error = end_draining(store, &named->hosts);
	if (!error)
		error = store_hosts_remember_always(&add->old, store);
	if (!error && store->used_count < store->target_count)
		error = forget_lost_newcomers(add, survey);
	if (!error && target_count > store->target_count)
		error = growth_begin(store, target_count);
	if (!error)
		error = start_new_hosts_first(add, survey);
	if (!error)
		error = running_reopen(survey);
	return error ? error : running_await_all_up(survey, RUNNING_TAKE_OVER_MS);
}

static int begin_moves(struct add *add, struct survey *survey)
{
	char copies[16];
	int error = moving_check(survey, &add->wishes);

	snprintf(copies, sizeof(copies), "%u", add->wishes.copies);
	if (!error)
		error = conversion_run(survey);
	if (!error)
		error = moving_begin(survey, &add->wishes);
	if (!error && add->wishes.copies > survey->store->copies)
		error = settings_file_change(survey->store,
					     (const char *const[]){"copies", copies, NULL});
	return error ? error : running_reopen(survey);
}

/* Whether copies share the one host that the store had, or are leaving one that may have them. */
static bool has_misplaced_copies(const struct survey *survey)
{
	for (uint32_t target = 0; target < survey->store->target_count; target++) {
		const struct map *map = &survey->maps[target];

		for (const struct map_copy *copy = map->copies; copy < map->copies + map->count;
		     copy++)
			if (map->shares_hosts ||
			    (copy->is_leaving &&
			     !host_is_drained(survey->store, copy->address.host)))
				return true;
	}
	return false;
}

/* Returns whether the daemons have copies to build, or a negative errno. */
static int begin(void *context, struct survey *survey)
{
	struct add *add = context;
	bool moves = add->wishes.copies > 1;
	int error = running_recall_hosts(survey, &add->old);

	if (add->wishes.copies == 0)
		add->wishes.copies = survey->store->copies;
	if (!error)
		error = check_wishes(add, survey->store);
	if (!error && add->start.store_hosts.hosts.count > 0)
		error = add_hosts(add, survey);
	if (!error && survey->store->used_count < survey->store->target_count)
		error = failure(-EBUSY, "targets are being added; finish that with --hosts first");
	if (!error)
		error = survey_read_maps(survey, MAPS_OF_ALL_TARGETS);
	if (error || !(moves || has_misplaced_copies(survey)))
		return error;
	error = begin_moves(add, survey);
	return error ? error : 1;
}

static void announce(const struct survey *survey)
{
	const struct store *store = survey->store;
	uint32_t hosts = running_count_hosts(survey);

	print_line("%s has %u target%s with %u cop%s, on %u host%s", store->path,
		   store->target_count, plural(store->target_count), store->copies,
		   store->copies == 1 ? "y" : "ies", hosts, plural(hosts));
	if (hosts == 1 && store->copies > 1)
		store_flags_warn_of_one_host();
}

static uint32_t count_from(const char *flag, const char *text, uint32_t most)
{
	uint32_t count = 0;
	int error = text ? count_parse(text, 1, most, &count) : 0;

	if (error)
		command_misused("%s: %s", flag, failure_text(error));
	return count;
}

int command_add(int argc, char **argv)
{
	static struct add add;
	struct store_hosts *named = &add.start.store_hosts;
	const char *hosts = NULL, *hostfile = NULL, *targets = NULL, *copies = NULL, *wait = NULL;
	const struct flag flags[] = {
		{"hosts", 0, "LIST", "bring in these hosts, such as node5,node6", &hosts},
		{"hostfile", 0, "FILE", "bring in the hosts in this file", &hostfile},
		{"targets", 'n', "N", "how many targets they get in all (default: as the others)",
		 &targets},
		{"copies", 0, "N", "raise the number of copies to 2 or 3", &copies},
		{"options", 'o', "LIST", "options for their mounts", &add.start.mount_options,
		 .joins = true},
		LAUNCHER_FLAG(named->launcher_wish.name),
		STORE_HOSTS_WAIT_FLAG(wait),
		{0},
	};
	const struct command_line line = {
		.name = "weft add",
		.operands = "STORE [MOUNT]",
		.about = "Bring hosts into a running store, and mount it on them; or give\n"
			 "it more copies.",
		.flags = flags,
		.operands_least = 1,
		.operands_most = 2,
	};
	char **operands = command_line_parse(&line, argc, argv);
	struct survey survey;

	if (hosts && hostfile)
		command_misused("give --hosts or --hostfile, not both");
	if (!hosts && !hostfile && (!copies || targets || operands[1]))
		command_misused(copies ? "-n and MOUNT need --hosts" : "give --hosts, or --copies");
	if (add.start.mount_options && !operands[1])
		command_misused("-o needs a MOUNT");
	launcher_check_name(named->launcher_wish.name);
	named->timeout_ms = store_hosts_timeout_ms(wait);
	add.old = *named;
	add.targets = count_from("-n", targets, TARGETS_MAX);
	add.wishes.copies = count_from("--copies", copies, COPIES_MAX);
	add.start.mount_path = operands[1] ? add.mount_path : NULL;

	int error = hosts_from_flags(&named->hosts, hosts, hostfile);

	if (!error && operands[1])
		error = path_absolute(operands[1], add.mount_path);
	if (!error)
		error = running_open(&survey, operands[0]);
	if (error)
		return command_finish(error);
	error = moving_run(&survey, &add.wishes, begin, &add);
	if (!error)
		announce(&survey);
	survey_fini(&survey);
	return command_finish(error);
}
