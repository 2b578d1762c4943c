/* A launcher's output is shown only if it fails, so a host says what it has kept in the store's
 * file run/kept.HOST. */
#include "tools/destroy/other_hosts.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/process/command_line.h"
#include "common/process/process.h"
#include "common/register/register.h"
#include "common/store/disks.h"
#include "common/store/drained.h"
#include "common/store/process_list.h"
#include "common/store/target_search.h"
#include "tools/destroy/targets.h"
#include "tools/support/output.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define KEPT_PREFIX "kept."
#define REMOVAL_TIMEOUT_MS 3600000
#define ID_TEXT_MAX (2 * STORE_ID_BYTES + 1)

static int add_host(void *hosts, const char *name)
{
	char text[ADDRESS_HOST_MAX];

	snprintf(text, sizeof(text), "%s", name);
	return hosts_parse(hosts, text, "the store's records");
}

/* The name is empty if no host is known. A first start that was cut short has recorded only where
 * the target was to be served. */
static int find_home(const struct store *store, uint32_t target, char home[ADDRESS_HOST_MAX])
{
	struct address address;
	int error = store_read_formatted(store, target, home);

	if (!home[0] && store->data_path[0] && store_read_address(store, target, &address) == 0)
		memcpy(home, address.host, ADDRESS_HOST_MAX);
	return error == -ENOENT ? 0 : error;
}

/* In a shared store, a target that this host can see needs no other. */
static int add_homes(struct hosts *hosts, const struct store *store)
{
	char home[ADDRESS_HOST_MAX], here[ADDRESS_HOST_MAX], folder[PATH_MAX];
	int error = 0;

	for (uint32_t target = 0; !error && target < store->target_count; target++) {
		error = store_target_path(store, target, folder);
		if (!error)
			error = find_home(store, target, home);
		if (!error && home[0] && strcmp(home, this_host(here)) != 0 &&
		    !store_folder_is_target(store, target, folder))
			error = add_host(hosts, home);
	}
	return error;
}

/* Likewise. Without etcd, all hosts share what is in the store's folder. */
static int add_hosts_of_map(struct hosts *hosts, const struct store *store, uint32_t target,
			    const struct map *map)
{
	char here[ADDRESS_HOST_MAX], folder[PATH_MAX];
	int error = 0;

	for (uint32_t i = 0; !error && i < map->count; i++) {
		const struct map_copy *copy = &map->copies[i];

		error = store_copy_path(store, target, copy->id, folder);
		if (!error && copy->address.port != 0 &&
		    (store->data_path[0] || store->etcd_url[0]) &&
		    strcmp(copy->address.host, this_host(here)) != 0 && access(folder, F_OK) != 0)
			error = add_host(hosts, copy->address.host);
	}
	return error;
}

static int add_hosts_of_copies(struct hosts *hosts, const struct store *store,
			       bool skips_unreachable)
{
	int error = 0;

	for (uint32_t target = 0; !error && target < store->target_count; target++) {
		struct map map;

		error = register_read(store, target, &map);
		if (!error)
			error = add_hosts_of_map(hosts, store, target, &map);
		else if (error == -ENOENT)
			error = 0;
		else if (skips_unreachable)
			return 0;
		else
			return failure(
				error,
				"nothing was removed: %s; if the maps are gone for good, add "
				"--skip-unreachable",
				failure_text(error));
	}
	return error;
}

/* The list of the last start is preferred, since it has the names that the launcher knows. Any of
 * its hosts may have a copy that the maps have dropped. */
static int list_hosts(struct store_hosts *store_hosts, const struct store *store,
		      bool skips_unreachable)
{
	static struct hosts recorded;
	int error = store->has_maps ? add_hosts_of_copies(&recorded, store, skips_unreachable)
				    : add_homes(&recorded, store);

	if (!error)
		error = process_list_visit_other_hosts(store, ROLE_ANY, add_host, &recorded);
	if (error || (recorded.count == 0 && !(store->has_maps && store->data_path[0])))
		return error;
	error = store_hosts_recall(store_hosts, store);
	if (store_hosts->hosts.count == 0)
		store_hosts->hosts = recorded;
	return error;
}

/* One that was dead when it was drained, or was stopped soon after, still has its copies. */
static int add_uncleared_hosts(struct hosts *hosts, const struct store *store)
{
	DIR *records = store->data_path[0] ? folder_open(store->path, STORE_DRAINED_NAME) : NULL;
	int error = 0;

	for (const char *name; (name = folder_next(records, ""));)
		if (!error && name[0] != '.' && !strstr(name, FILE_DRAFT_INFIX) &&
		    !host_is_cleared(store, name) && !hosts_include(hosts, name))
			error = add_host(hosts, name);
	return error;
}

static int count_missing(const struct hosts *needed, const struct hosts *found)
{
	int count = 0;

	for (uint32_t i = 0; i < needed->count; i++)
		count += !hosts_find(found, needed->names[i]);
	return count;
}

int other_hosts_find(struct store_hosts *store_hosts, const struct store *store,
		     bool skips_unreachable)
{
	static struct hosts needed;
	char folder[PATH_MAX];
	int error = list_hosts(store_hosts, store, skips_unreachable);

	needed = store_hosts->hosts;
	if (!error)
		error = add_uncleared_hosts(&store_hosts->hosts, store);
	if (!error)
		error = disk_targets_path(store, 0, folder);
	if (error || store_hosts->hosts.count == 0)
		return error;
	int absent = launcher_choose(&store_hosts->launcher, &store_hosts->launcher_wish, store);
	if (absent == 0)
		absent = store_hosts_probe(store_hosts);
	if (absent < 0) {
		command_say("%s", failure_text(absent));
		absent = (int)store_hosts->hosts.count;
		store_hosts->hosts.count = 0;
	}
	int missing = count_missing(&needed, &store_hosts->hosts);
	if (missing > 0 && !skips_unreachable)
		return failure(-EHOSTUNREACH,
			       "nothing was removed, since %d host%s cannot be reached; if that is "
			       "for good, add --skip-unreachable",
			       missing, plural(missing));
	if (absent > 0)
		command_say("passing over %d host%s, where %s%s may remain", absent, plural(absent),
			    folder, disks_count(store) > 1 ? " and its like on other disks" : "");
	return 0;
}

static void say_kept(const struct store *store)
{
	char path[PATH_MAX], kept[KEPT_TEXT_MAX], here[ADDRESS_HOST_MAX];
	DIR *run = folder_open(store->path, "run");

	for (const char *name; (name = folder_next(run, KEPT_PREFIX));) {
		const char *host = name + strlen(KEPT_PREFIX);

		if (strcmp(host, this_host(here)) != 0 &&
		    path_format(path, "%s/run/%s", store->path, name) == 0 &&
		    file_read(path, kept, sizeof(kept)) > 0)
			command_say("on %s: %s", host, kept);
	}
}

int other_hosts_clear(struct store_hosts *store_hosts, const struct store *store)
{
	char weft[PATH_MAX], id[ID_TEXT_MAX];
	const char *const command[] = {weft, "destroy", "--share-of", id, store->path, NULL};

	if (store_hosts->hosts.count == 0)
		return 0;
	sodium_bin2hex(id, sizeof(id), store->id, STORE_ID_BYTES);
	int result = program_find_own("weft", "weft", weft);
	if (result == 0)
		result = store_hosts_run(store_hosts, command, REMOVAL_TIMEOUT_MS);
	if (result > 0)
		return failure(-EIO, "%d host%s still hold%s a part of the store", result,
			       plural(result), result == 1 ? "s" : "");
	say_kept(store);
	return result;
}

static int note_kept(const struct store *store)
{
	char path[PATH_MAX], kept[KEPT_TEXT_MAX], here[ADDRESS_HOST_MAX];

	if (!targets_describe_kept(store, kept))
		return 0;

	int error = path_format(path, "%s/run/" KEPT_PREFIX "%s", store->path, this_host(here));
	return error ? error : file_replace(path, kept, 0644);
}

int other_hosts_do_share(const char *store_path, const char *id)
{
	static struct store store;
	char found[ID_TEXT_MAX];
	int error = store_open(store_path, &store);

	if (error)
		return error;
	if (strcmp(id, sodium_bin2hex(found, sizeof(found), store.id, STORE_ID_BYTES)) != 0)
		return failure(-ESTALE, "%s is another store on this host", store.path);
	error = target_search_check_all(&store);
	if (!error)
		error = targets_remove(&store);
	return error ? error : note_kept(&store);
}
