/* weft up: makes a store if need be, starts it and mounts it. */
#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/base/size.h"
#include "common/process/mount_point.h"
#include "common/process/mount_table.h"
#include "common/store/creation.h"
#include "common/store/disks.h"
#include "common/store/settings.h"
#include "tools/launch/start.h"
#include "tools/launch/turn.h"
#include "tools/launch/unfinished.h"
#include "tools/stage_out/requests.h"
#include "tools/support/commands.h"
#include "tools/support/output.h"
#include "tools/support/store_flags.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

struct up {
	struct store_flags given;
	const char *store_path, *hosts, *hostfile;
	char mount_path[PATH_MAX];
	struct store store;
	struct start start;
};

/* Flags that describe a new store may be repeated for an old one, but cannot change it. */
static int check_unchanged(const struct up *up)
{
	const struct store *store = &up->store;
	struct store asked = *store;
	const char *flag = NULL;

	store_flags_apply(&up->given, &asked);
	if (asked.target_count != store->target_count)
		return failure(-EEXIST, "%s has %u targets; leave out -n, or see 'weft add'",
			       store->path, store->target_count);
	if (strcmp(asked.data_path, store->data_path) != 0)
		flag = "--data";
	else if (asked.stripe_size != store->stripe_size)
		flag = "--stripe-size";
	else if (asked.stripe_count != store->stripe_count)
		flag = "--stripe-count";
	else if (asked.lease_seconds != store->lease_seconds)
		flag = "--lease";
	else if (asked.copies != store->copies)
		flag = "--copies";
	else if (asked.rebuild_after_seconds != store->rebuild_after_seconds)
		flag = "--rebuild-after";
	else if (strcmp(asked.etcd_url, store->etcd_url) != 0)
		flag = "--etcd";
	if (!flag)
		return 0;
	return failure(-EEXIST, "%s was made with another %s; leave it out, or see weft.conf(5)",
		       store->path, flag);
}

static bool would_be_hidden(const char *path, const char *mount_path)
{
	char inner[PATH_MAX], outer[PATH_MAX];

	return path[0] != '\0' && path_resolve_partly(path, inner) == 0 &&
	       path_resolve_partly(mount_path, outer) == 0 && path_is_within(inner, outer);
}

static int check_mount_point(const struct up *up, const char *store_path)
{
	const char *mount_path = up->mount_path;
	bool hides = would_be_hidden(store_path, mount_path);
	char data[PATH_MAX];
	struct statx status;

	for (uint32_t disk = 0; disk < disks_count(&up->store); disk++)
		hides |= would_be_hidden(disk_data_path(&up->store, disk, data), mount_path);
	if (hides)
		return failure(-EINVAL,
			       "a mount at %s would hide the store's own files; choose "
			       "another folder",
			       mount_path);
	if (!hosts_are_local(&up->start.store_hosts.hosts))
		return 0;
	if (statx(AT_FDCWD, mount_path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0 &&
	    !S_ISDIR(status.stx_mode))
		return failure(-ENOTDIR, "the mount point %s is not a folder", mount_path);
	int error = mount_check_allowed();
	if (error)
		return failure(error,
			       "%s. Without MOUNT, weft up starts the store for the library, "
			       "weft: paths and weft cp",
			       failure_text(error));
	return 0;
}

/* STORE may be a mount point, which is then the one to mend. */
static int choose_mount_point(struct up *up, const char *operand)
{
	struct mount_entry mount;
	char resolved[PATH_MAX];

	if (!operand && path_resolve(up->store_path, resolved) == 0 &&
	    mount_table_find(resolved, &mount))
		operand = resolved;
	if (!operand)
		return up->start.mount_options ? failure(-EINVAL, "-o needs a MOUNT") : 0;
	up->start.mount_path = up->mount_path;
	return path_absolute(operand, up->mount_path);
}

/* Every check that needs no daemon comes before anything is made. */
static int check(struct up *up, const char *mount_operand)
{
	bool exists = store_exists(up->store_path);
	int error = hosts_from_flags(&up->start.store_hosts.hosts, up->hosts, up->hostfile);

	if (error == HOSTS_ARE_RANGE)
		error = failure(error, "%s, or give no hosts to use the whole allocation",
				failure_text(error));
	settings_init(&up->store);
	store_flags_apply(&up->given, &up->store);
	if (!error && exists)
		error = store_open(up->store_path, &up->store);
	if (!error)
		error = choose_mount_point(up, mount_operand);
	if (!error)
		error = store_hosts_choose(&up->start.store_hosts, exists ? &up->store : NULL);
	if (!error && !exists)
		error = store_flags_check_new(&up->given, &up->store,
					      up->start.store_hosts.hosts.count);
	if (!error && up->start.mount_path)
		error = check_mount_point(up, exists ? up->store.path : up->store_path);
	return error;
}

/* Of several that make the store at once, all but one find it made. */
static int open_or_create(struct up *up)
{
	if (!store_exists(up->store_path)) {
		store_flags_count_targets(&up->given, &up->store,
					  up->start.store_hosts.hosts.count);
		int error = store_create(up->store_path, &up->store);
		if (error != -EEXIST)
			return error;
	}
	int error = store_open(up->store_path, &up->store);
	return error ? error : check_unchanged(up);
}

static int bring_up(struct up *up)
{
	struct turn turn = {0};
	int error = open_or_create(up);

	if (!error)
		error = turn_take_to_start(&turn, &up->store);
	if (!error)
		error = start_store(up->store.path, &up->start);
	if (!error)
		unfinished_forget_check(&up->store);
	if (!error)
		error = stage_out_resume(up->store.path);
	turn_end(&turn);
	return error;
}

static void announce(const struct up *up)
{
	uint32_t targets = up->store.target_count, hosts = up->start.store_hosts.hosts.count;
	char copies[32] = "", where[32] = "";

	if (up->store.copies > 1)
		snprintf(copies, sizeof(copies), " in %u copies", up->store.copies);
	if (hosts > 1)
		snprintf(where, sizeof(where), " on %u hosts", hosts);
	print_line("%s is up: %u target%s%s%s%s%s", up->store.path, targets, plural(targets),
		   copies, where, up->start.mount_path ? ", mounted at " : "", up->mount_path);
}

int command_up(int argc, char **argv)
{
	static struct up up;
	const char *wait = NULL;
	const struct flag flags[] = {
		STORE_FLAGS(up.given),
		{"hosts", 0, "LIST", "run on these hosts, such as node1,node2", &up.hosts},
		{"hostfile", 0, "FILE", "run on the hosts in this file", &up.hostfile},
		{"interface", 0, "NAME", "use this network interface",
		 &up.start.store_hosts.interface},
		{"options", 'o', "LIST", "options for the mounts, such as ro,cache=0",
		 &up.start.mount_options, .joins = true},
		LAUNCHER_FLAG(up.start.store_hosts.launcher_wish.name),
		STORE_HOSTS_WAIT_FLAG(wait),
		{0},
	};
	const struct command_line line = {
		.name = "weft up",
		.operands = "STORE [MOUNT]",
		.about = "Make the store if it is new, start whichever daemons are not\n"
			 "running, and mount it on every host. Inside a batch job, the\n"
			 "hosts are the job's.",
		.flags = flags,
		.operands_least = 1,
		.operands_most = 2,
	};
	char **operands = command_line_parse(&line, argc, argv);

	if (up.hosts && up.hostfile)
		command_misused("give --hosts or --hostfile, not both");
	launcher_check_name(up.start.store_hosts.launcher_wish.name);
	up.start.store_hosts.launcher_wish.prefers_path = true;
	up.store_path = operands[0];
	up.start.store_hosts.timeout_ms = store_hosts_timeout_ms(wait);
	int error = check(&up, operands[1]);
	if (!error)
		error = bring_up(&up);
	if (!error)
		announce(&up);
	return command_finish(error);
}
