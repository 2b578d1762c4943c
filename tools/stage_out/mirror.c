/* A round lists the whole source, and hands each file that differs from what is remembered to the
 * machinery of `weft cp`. So an idle round never touches the destination, which others share. */
#include "tools/stage_out/mirror.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/base/log.h"
#include "layout/containers/list.h"
#include "tools/cp/leftovers.h"
#include "tools/cp/links.h"
#include "tools/cp/tree.h"
#include "tools/stage_out/known_files.h"
#include "tools/stage_out/removal.h"
#include "tools/support/location.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define THREADS_PER_HOST 8
#define SHOW_EVERY_MS 200
#define RETRY_FIRST_MS 2000U
#define RETRY_MAX_MS 60000U

struct mirror {
	struct rule rule;
	struct known_file *top;
	bool has_run;
	uint64_t retry_ms; /* when a thorough round is due, because of failures; or 0 */
	uint32_t retry_delay_ms;
};

/* One round of one mirror. */
struct turn {
	struct copy copy; /* first, so that an item leads here */
	struct route route;
	struct volume source;
	struct mirror *mirror;
	struct round *round;
	bool is_thorough;
	bool has_missed; /* a file that the last turn had */
	struct item *folders_with_extras;
	struct stage_out_backlog left; /* under the copy's mutex */
};

/* A directory that is being listed. */
struct folder {
	struct turn *turn;
	struct folder *parent;
	struct known_file *known;
	struct item *item;
	enum {
		UNTOUCHED,
		ENTERED,
		REFUSED
	} state; /* of its copy in the destination */
	struct leftovers leftovers;
};

void backlog_add_failure(struct stage_out_backlog *backlog, const char *text)
{
	if (backlog->failures++ == 0)
		snprintf(backlog->failure, sizeof(backlog->failure), "%s", text);
}

static void backlog_add(struct stage_out_backlog *sum, const struct stage_out_backlog *more)
{
	if (sum->open_files == 0)
		memcpy(sum->open_file, more->open_file, sizeof(sum->open_file));
	if (sum->failures == 0)
		memcpy(sum->failure, more->failure, sizeof(sum->failure));
	sum->files += more->files;
	sum->bytes += more->bytes;
	sum->open_files += more->open_files;
	sum->failures += more->failures;
}

/* Notes what is not out after this round. failure may be NULL. */
static void leave(struct turn *turn, const struct file_info *file_info, const char *failure)
{
	pthread_mutex_lock(&turn->copy.mutex);
	/* A directory that has moved stands for the files that were not seen in it. */
	turn->left.files += file_info && !(failure && S_ISDIR(file_info->stat.mode));
	turn->left.bytes += file_info && S_ISREG(file_info->stat.mode) ? file_info->stat.size : 0;
	if (failure)
		backlog_add_failure(&turn->left, failure);
	pthread_mutex_unlock(&turn->copy.mutex);
}

/* What has changed or gone meanwhile is left for the next round, and is no failure. */
static void note_failure(struct copy *copy, const struct copy_failure *failure)
{
	struct turn *turn = (struct turn *)copy;
	int error = failure->error;
	bool has_moved = error == -ENOENT || error == -ENOTDIR || error == -ELOOP;
	bool is_passing =
		error == -EAGAIN || error == -ECANCELED || (failure->is_source && has_moved);
	const char *text = is_passing ? NULL : failure->text;

	if (failure->item && known_file_fail(failure->item->context, text))
		log_line("%s", text);
	leave(turn, failure->item ? &failure->item->file_info : NULL, text);
}

/* The destination itself is the user's: it is neither made again nor given another mode. */
static bool enter_top(struct folder *top)
{
	struct file_info *found = &top->turn->route.top;
	int error = local_calls.stat(NULL, top->item->destination, 0, found);

	if (!error && !S_ISDIR(found->stat.mode))
		error = -ENOTDIR;
	if (error)
		item_fail_destination(top->item, "copy into", error);
	return !error;
}

static struct item *item_for(const struct folder *folder, const char *name,
			     struct known_file *known, const struct file_info *file_info)
{
	struct item *item = item_new(&folder->turn->route, folder->item->source,
				     folder->item->destination, name);

	if (item) {
		item->file_info = *file_info;
		item->has_file_info = item->may_exist = true;
		item->context = known;
	}
	return item;
}

static void make_way(const struct turn *turn, const struct item *item)
{
	int error =
		turn->mirror->rule.deletes
			? removal_make_way(item->destination, S_ISDIR(item->file_info.stat.mode))
			: 0;

	if (error)
		item_fail_destination(item, "remove", error);
}

/* Makes sure of a folder's copy, when it is first needed in a round. */
static bool enter(struct folder *folder)
{
	if (folder->state != UNTOUCHED)
		return folder->state == ENTERED;
	bool is_entered = folder->parent ? enter(folder->parent) : enter_top(folder);

	if (is_entered && folder->parent) {
		struct item *item = item_for(folder, NULL, folder->known, &folder->item->file_info);

		make_way(folder->turn, folder->item);
		is_entered = item && tree_enter(item);
	}
	if (is_entered && folder->turn->is_thorough)
		leftovers_init(&folder->leftovers, &local_volume, folder->item->destination);
	folder->state = is_entered ? ENTERED : REFUSED;
	return is_entered;
}

static bool start_pool(struct turn *turn, const struct item *item)
{
	uint32_t threads = spread_thread_count(turn->round->spread, THREADS_PER_HOST);
	int error = turn->copy.pool.thread_count ? 0 : pool_init(&turn->copy.pool, threads);

	if (error)
		item_fail_source(item, "copy", error);
	return !error;
}

/* Equal sizes and times are trusted only where nothing better is known: in the first round. */
static void send_file(struct folder *folder, const char *name, struct known_file *known,
		      const struct file_info *file_info)
{
	struct turn *turn = folder->turn;
	struct item *item = enter(folder) ? item_for(folder, name, known, file_info) : NULL;

	if (!item)
		leave(turn, file_info, NULL);
	if (!item || !start_pool(turn, item)) {
		free(item);
		return;
	}
	item->is_outdated = turn->mirror->has_run && !known_file_is_out(known, file_info);
	known_file_send(known, file_info);
	leftovers_remove(&folder->leftovers, item->destination);
	make_way(turn, item);
	tree_add(item, NULL);
}

static void pass_open_file(struct folder *folder, const char *name, struct known_file *known,
			   const struct file_info *file_info)
{
	struct stage_out_backlog *left = &folder->turn->left;
	const char *path = folder->item->source;

	known_file_fail(known, NULL);
	leave(folder->turn, file_info, NULL);
	if (left->open_files++ == 0)
		snprintf(left->open_file, sizeof(left->open_file), LOCATION_PREFIX "%s/%s",
			 strcmp(path, "/") == 0 ? "" : path, name);
}

static void scan_folder(struct turn *turn, struct folder *parent, struct item *item);

static int visit(void *context, const char *name, const struct file_info *file_info)
{
	struct folder *folder = context;
	struct turn *turn = folder->turn;
	struct known_file *known;

	if (*turn->round->is_cancelled)
		return -ECANCELED;
	if (is_temporary(name))
		return 0;
	int error = known_file_meet(folder->known, name, &known);
	if (error)
		return error == -EEXIST ? 0 : error;
	if (S_ISDIR(file_info->stat.mode))
		scan_folder(turn, folder, item_for(folder, name, known, file_info));
	else if (file_info->is_being_written && !turn->round->takes_open_files)
		pass_open_file(folder, name, known, file_info);
	else if (known_file_failure(known, file_info) && !turn->is_thorough)
		leave(turn, file_info, known_file_failure(known, file_info));
	else if (turn->is_thorough || !known_file_is_out(known, file_info))
		send_file(folder, name, known, file_info);
	return 0;
}

/* Takes the item over. */
static void scan_folder(struct turn *turn, struct folder *parent, struct item *item)
{
	if (!item)
		return;
	struct folder folder = {turn, parent, item->context, item};
	bool has_changed = turn->is_thorough || !known_file_is_out(folder.known, &item->file_info);

	known_file_send(folder.known, &item->file_info);
	if (has_changed && !enter(&folder) && parent && parent->state == REFUSED)
		known_file_fail(folder.known, NULL);
	int error = store_calls.list(turn->round->client, item->source, visit, &folder);
	if (error)
		item_fail_source(item, "list", error);
	turn->has_missed |= known_file_end_listing(folder.known, error == 0);
	if (turn->is_thorough)
		known_file_set_extras(folder.known, true);
	if (!error && turn->mirror->rule.deletes && known_file_has_extras(folder.known) &&
	    enter(&folder))
		LL_PREPEND(turn->folders_with_extras, item);
	else
		free(item);
	leftovers_fini(&folder.leftovers);
}

/* A source that has been removed has nothing to copy, and its copy stays. */
static void scan(struct turn *turn)
{
	struct mirror *mirror = turn->mirror;
	struct item *top =
		item_new(&turn->route, mirror->rule.source, mirror->rule.destination, NULL);

	if (!top)
		return;
	top->context = mirror->top;
	store_volume_forget();
	int error = store_calls.stat(turn->round->client, top->source, 0, &top->file_info);
	if (!error && S_ISDIR(top->file_info.stat.mode)) {
		scan_folder(turn, NULL, top);
		return;
	}
	top->file_info.stat.mode = S_IFDIR;
	if (error && error != -ENOENT && error != -ENOTDIR)
		item_fail_source(top, "find", error);
	free(top);
}

static void show_progress(struct turn *turn)
{
	const struct progress *progress = &turn->copy.progress;
	struct stage_out_backlog sum = turn->round->left;
	uint64_t done = progress->files_copied + progress->files_skipped + progress->failures;
	uint64_t passed = progress->bytes_passed;

	pthread_mutex_lock(&turn->copy.mutex);
	backlog_add(&sum, &turn->left);
	pthread_mutex_unlock(&turn->copy.mutex);
	sum.files += progress->files_found - MIN(done, progress->files_found);
	sum.bytes += progress->bytes_found - MIN(passed, progress->bytes_found);
	turn->round->show(&sum);
}

static void await_copies(struct turn *turn)
{
	struct copy *copy = &turn->copy;

	if (copy->pool.thread_count > 0) {
		do {
			copy->must_stop = *turn->round->is_cancelled;
			show_progress(turn);
		} while (!pool_wait(&copy->pool, SHOW_EVERY_MS));
		pool_fini(&copy->pool);
	}
	links_finish(copy);
}

static bool are_closed_files_out(const struct turn *turn)
{
	return turn->left.failures == 0 && turn->left.files == turn->left.open_files &&
	       !*turn->round->is_cancelled;
}

/* An old checkpoint must stay until the new one is out. */
static void remove_extras(struct turn *turn)
{
	bool is_all_out = are_closed_files_out(turn);
	struct item *item, *next;

	LL_FOREACH_SAFE(turn->folders_with_extras, item, next) {
		if (is_all_out && !*turn->round->is_cancelled) {
			int error = removal_clear_extras(item->destination, item->context);

			known_file_set_extras(item->context, error != 0);
			if (error)
				item_fail_destination(item, "clear", error);
		}
		free(item);
	}
}

static void sync_top(struct turn *turn)
{
	const char *path = turn->mirror->rule.destination;
	bool was_entered = S_ISDIR(turn->route.top.stat.mode);
	int error = was_entered ? route_sync_directory(&turn->route, path) : 0;

	if (error)
		leave(turn, NULL,
		      failure_text(failure(error, "cannot sync %s: %s", path, strerror(-error))));
}

static void plan_retry(struct mirror *mirror, const struct turn *turn)
{
	if (turn->left.failures == 0) {
		/* A destination that has come back need not be the same. */
		mirror->retry_ms = mirror->retry_ms && !turn->is_thorough ? clock_ms() : 0;
		mirror->retry_delay_ms = 0;
	} else if (turn->is_thorough || mirror->retry_ms == 0) {
		mirror->retry_delay_ms =
			MIN(MAX(2 * mirror->retry_delay_ms, RETRY_FIRST_MS), RETRY_MAX_MS);
		mirror->retry_ms = clock_ms() + mirror->retry_delay_ms;
	}
}

static void take_turn(struct turn *turn, struct mirror *mirror, struct round *round,
		      bool is_thorough)
{
	uint64_t began_us = clock_us();

	*turn = (struct turn){
		.copy = {.syncs = true,
			 .waits_for_writers = !round->takes_open_files,
			 .spread = round->spread,
			 .note_failure = note_failure,
			 .mutex = PTHREAD_MUTEX_INITIALIZER},
		.route = {&turn->copy, &turn->source, &local_volume},
		.source = {&store_calls, round->client, LOCATION_PREFIX},
		.mirror = mirror,
		.round = round,
		.is_thorough = is_thorough,
	};
	scan(turn);
	round->scan_us += is_thorough ? 0 : clock_us() - began_us;
	await_copies(turn);
	remove_extras(turn);
	tree_finish(&turn->copy);
	sync_top(turn);
	plan_retry(mirror, turn);
	mirror->has_run = true;
}

void mirror_update(struct mirror *mirror, struct round *round)
{
	bool is_retry_due = mirror->retry_ms && clock_ms() >= mirror->retry_ms;
	struct turn turn;

	take_turn(&turn, mirror, round, round->is_thorough || !mirror->has_run || is_retry_due);
	/* Whoever asked for the round waits for its removals too. */
	if (round->is_thorough && mirror->rule.deletes && turn.has_missed &&
	    are_closed_files_out(&turn))
		take_turn(&turn, mirror, round, false);
	backlog_add(&round->left, &turn.left);
}

struct mirror *mirror_new(const struct rule *rule)
{
	struct mirror *mirror = malloc(sizeof(*mirror));

	if (mirror)
		*mirror = (struct mirror){.rule = *rule, .top = known_file_new("")};
	if (mirror && mirror->top)
		return mirror;
	free(mirror);
	return NULL;
}

void mirror_free(struct mirror *mirror)
{
	known_file_free(mirror->top);
	free(mirror);
}

bool mirror_has_rule(const struct mirror *mirror, const struct rule *rule)
{
	return strcmp(mirror->rule.source, rule->source) == 0 &&
	       strcmp(mirror->rule.destination, rule->destination) == 0 &&
	       mirror->rule.deletes == rule->deletes;
}
