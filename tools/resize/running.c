/* All of it comes from the primaries' answers and the store's records. */
#include "tools/resize/running.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/store/process_list.h"
#include "tools/support/copies.h"

#include <stdio.h>
#include <unistd.h>

/* They would turn away clients that know of more targets, and stay down once stopped. */
static int check_release(const struct survey *survey)
{
	for (uint32_t target = 0; target < survey->store->target_count; target++)
		if (!survey->answers[target].error &&
		    survey->answers[target].status.target_count == 0)
			return failure(-EPROTONOSUPPORT,
				       "target %u is run by an earlier Weft; run 'weft down' and "
				       "'weft up' first",
				       target);
	return 0;
}

int running_open(struct survey *survey, const char *path)
{
	int error = survey_init(survey, path);

	if (error)
		return error;
	error = survey_take(survey, SURVEY_TIMEOUT_MS);
	/* Every target may be changing hands just now. */
	for (uint64_t deadline_ms = clock_ms() + RUNNING_TAKE_OVER_MS;
	     !error && survey->up_count == 0 && running_has_daemons(survey) &&
	     clock_ms() < deadline_ms;
	     usleep(RUNNING_LOOK_EVERY_US))
		error = survey_take(survey, SURVEY_TIMEOUT_MS);
	if (!error && survey->up_count == 0)
		error = failure(-EHOSTDOWN, "%s is down; start it with 'weft up' first",
				survey->store->path);
	if (!error)
		error = check_release(survey);
	if (error)
		survey_fini(survey);
	return error;
}

/* Whoever points at the store goes on doing so. */
int running_reopen(struct survey *survey)
{
	struct survey fresh;
	int error = running_open(&fresh, survey->store->path);

	if (error)
		return error;

	struct store *store = survey->store;

	*store = *fresh.store;
	survey->store = fresh.store;
	survey_fini(survey);
	*survey = fresh;
	survey->store = store;
	return 0;
}

static int add_host(void *hosts, const char *name)
{
	return hosts_parse_copy(hosts, name, "the store's list of processes");
}

/* Only with etcd can there be such a host. Its processes are not listed here. */
int running_check_shared(const struct survey *survey)
{
	static struct hosts listed;
	const struct store *store = survey->store;

	if (!store->etcd_url[0])
		return 0;

	int error =
		process_list_visit_other_hosts(store, ROLE_DAEMON | ROLE_RANK, add_host, &listed);

	for (uint32_t target = 0; !error && target < store->target_count; target++) {
		struct copies copies = copies_of(survey, target);

		for (const struct copy_status *copy = copies.each;
		     copy < copies.each + copies.count; copy++)
			if (copy->pid && !host_is_local(copy->host) &&
			    !hosts_find(&listed, copy->host))
				return failure(-ENOTSUP,
					       "nothing was changed, since all hosts must share %s "
					       "for this, and %s has its own",
					       store->path, copy->host);
	}
	return error;
}

int running_check_all_up(const struct survey *survey)
{
	for (uint32_t target = 0; target < survey->store->used_count; target++)
		if (survey->answers[target].error)
			return failure(-EHOSTDOWN,
				       "target %u is down (%s); see 'weft status', and run this "
				       "again once it is back",
				       target, survey->answers[target].reason);
	return 0;
}

int running_await_all_up(struct survey *survey, uint32_t timeout_ms)
{
	for (uint64_t deadline_ms = clock_ms() + timeout_ms;; usleep(RUNNING_LOOK_EVERY_US)) {
		int error = survey_take(survey, SURVEY_TIMEOUT_MS);

		if (!error)
			error = running_check_all_up(survey);
		if (error != -EHOSTDOWN || clock_ms() >= deadline_ms)
			return error;
	}
}

void running_list_hosts(const struct survey *survey, struct hosts *hosts)
{
	hosts->count = 0;
	for (uint32_t target = 0; target < survey->store->used_count; target++) {
		struct copies copies = copies_of(survey, target);

		for (uint32_t i = 0; i < copies.count && hosts->count < HOSTS_MAX; i++)
			if (copies.each[i].host[0] && !hosts_find(hosts, copies.each[i].host))
				snprintf(hosts->names[hosts->count++], HOST_NAME_BYTES_MAX, "%s",
					 copies.each[i].host);
	}
}

uint32_t running_count_hosts(const struct survey *survey)
{
	static struct hosts hosts;

	running_list_hosts(survey, &hosts);
	return hosts.count;
}

/* A store on one host remembers none. */
int running_recall_hosts(const struct survey *survey, struct store_hosts *store_hosts)
{
	store_hosts->hosts.count = 0;

	int error = store_hosts_recall(store_hosts, survey->store);

	if (!error && store_hosts->hosts.count == 0)
		running_list_hosts(survey, &store_hosts->hosts);
	return error ? error : store_hosts_choose(store_hosts, survey->store);
}

bool running_all_are_known(const struct hosts *holders, const struct hosts *known)
{
	for (uint32_t i = 0; i < holders->count; i++)
		if (!hosts_include(known, holders->names[i]))
			return false;
	return true;
}

bool running_has_daemons(const struct survey *survey)
{
	return process_list_signal(survey->store, ROLE_DAEMON | ROLE_RANK, 0) > 0 ||
	       process_list_find_other_host(survey->store, ROLE_DAEMON | ROLE_RANK, NULL);
}
