/* The target's identity, verifier and supply of inode numbers. */
#include "server/db/state.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/net/auth.h"
#include "common/store/generation.h"
#include "layout/map.h"
#include "layout/wire/frame.h"
#include "server/db/db.h"
#include "server/db/peek.h"
#include "server/runtime/this_daemon.h"

#include <inttypes.h>
#include <sodium.h>

#define FORMAT_VERSION 1
#define FEATURES_KNOWN ((uint64_t)(FEATURE_ACLS | FEATURE_SPREAD | FEATURE_COPIES))
#define NUMBERS_PER_RESERVATION 65536

struct state {
	uint32_t version;
	uint64_t required_features; /* a daemon that does not know one must not serve */
	uint8_t store_id[STORE_ID_BYTES];
	uint32_t target;
	bool stopped_cleanly;
	uint64_t rank_token;
	uint64_t verifier;
	uint64_t incarnation;
	uint64_t reserved_counter; /* no inode number from this counter on was ever given out */
	uint32_t generation;
	bool rebuilding;
	int64_t cut_seconds;

	/* Stored only with FEATURE_COPIES */
	bool is_cut; /* since it last served or was rebuilt, it may have lost writes */
	uint64_t mark;
	uint64_t position;
};

static struct state state;
static uint64_t usable_counter; /* the reservation that is known to be on the disk */
static bool skips_numbers;      /* the totals may not show all that were given out */
static uint64_t position;

static void codec_supply(struct codec *codec, struct state *fields)
{
	codec_u64(codec, &fields->verifier);
	codec_u64(codec, &fields->incarnation);
	codec_u64(codec, &fields->reserved_counter);
	codec_u32(codec, &fields->generation);
	codec_bool(codec, &fields->rebuilding);
	codec_i64(codec, &fields->cut_seconds);
}

static void codec_state(struct codec *codec, void *record)
{
	struct state *fields = record;

	codec_u32(codec, &fields->version);
	if (fields->version != FORMAT_VERSION)
		return;
	codec_u64(codec, &fields->required_features);
	codec_fixed(codec, fields->store_id, sizeof(fields->store_id));
	codec_u32(codec, &fields->target);
	codec_bool(codec, &fields->stopped_cleanly);
	codec_u64(codec, &fields->rank_token);
	codec_supply(codec, fields);
	if (!(fields->required_features & FEATURE_COPIES))
		return;
	codec_bool(codec, &fields->is_cut);
	codec_u64(codec, &fields->mark);
	codec_u64(codec, &fields->position);
}

static void state_stage(void)
{
	db_put(key_of(TABLE_STATE, 0), codec_state, &state);
}

static uint64_t first_counter(uint32_t generation)
{
	return ((uint64_t)generation << GENERATION_SHIFT) + INODE_ROOT + 1;
}

void state_format(uint32_t generation, uint64_t mark)
{
	state = (struct state){
		.version = FORMAT_VERSION,
		.required_features = this_daemon.copy ? FEATURE_COPIES : 0,
		.target = this_daemon.target,
		.stopped_cleanly = true,
		.verifier = random_id(),
		.reserved_counter = first_counter(generation),
		.generation = generation,
		.rebuilding = generation > 0,
		.mark = mark,
	};
	memcpy(state.store_id, this_daemon.store->id, sizeof(state.store_id));
	totals.next_counter = state.reserved_counter;
	state_stage();
}

static int check_generation(void)
{
	uint32_t generation;
	int error = generation_read(this_daemon.store, this_daemon.target, &generation);

	if (error && error != -ENOENT)
		return error;
	if (state.generation < generation)
		return failure(-ESTALE,
			       "%s is out of date: target %" PRIu32 " has been replaced since",
			       this_daemon.path, this_daemon.target);
	return 0;
}

static int check_id(const struct store *store, const char *folder, const struct state *found)
{
	char set[2 * STORE_ID_BYTES + 1], stored[sizeof(set)];

	if (memcmp(found->store_id, store->id, STORE_ID_BYTES) == 0)
		return 0;
	sodium_bin2hex(set, sizeof(set), store->id, STORE_ID_BYTES);
	sodium_bin2hex(stored, sizeof(stored), found->store_id, STORE_ID_BYTES);

	int error = store_contradicted(store, "id", set, stored);

	return failure(error, "%s, or move %s away if it belongs to another store",
		       failure_text(error), folder);
}

int state_check_id(const struct store *store, const char *folder)
{
	struct state found = {0};

	if (!peek_record(folder, key_of(TABLE_STATE, 0), codec_state, &found) ||
	    found.version != FORMAT_VERSION)
		return 0;
	return check_id(store, folder, &found);
}

int state_load(void)
{
	if (!db_get(key_of(TABLE_STATE, 0), codec_state, &state))
		return failure(-EIO, "the database in %s/metadata is empty", this_daemon.path);
	if (state.version != FORMAT_VERSION || (state.required_features & ~FEATURES_KNOWN))
		return failure(-EPROTONOSUPPORT,
			       "%s has format version %" PRIu32 " with features %#" PRIx64
			       ", from a later Weft; this one reads version %d",
			       this_daemon.path, state.version, state.required_features,
			       FORMAT_VERSION);

	int error = check_id(this_daemon.store, this_daemon.path, &state);

	if (error)
		return error;
	if (state.target != this_daemon.target)
		return failure(-EINVAL, "%s holds target %" PRIu32 ", not target %" PRIu32,
			       this_daemon.path, state.target, this_daemon.target);
	if (state.required_features & FEATURE_COPIES)
		return this_daemon.copy ? 0
					: failure(-EINVAL,
						  "%s is of a store with copies; put back the "
						  "lines on them in %s/" STORE_SETTINGS_NAME,
						  this_daemon.path, this_daemon.store->path);
	if (this_daemon.copy > FIRST_COPY)
		return failure(-EINVAL, "%s is not copy %u of its target", this_daemon.path,
			       this_daemon.copy);
	/* The store has been given maps, and this is the copy that it had. */
	if (this_daemon.copy) {
		state.required_features |= FEATURE_COPIES;
		state.mark = MARK_FIRST;
	}
	return check_generation();
}

static uint64_t number_of(uint64_t counter)
{
	return (uint64_t)this_daemon.target << INODE_COUNTER_BITS | counter;
}

int state_start(uint64_t rank_token)
{
	int error = state_load();

	if (error)
		return error;
	if (!state.stopped_cleanly && state.rank_token != rank_token) {
		log_line(
			"the target did not stop cleanly; writes that were not synced may be lost");
		state.is_cut = true;
	}
	skips_numbers = !state.stopped_cleanly || this_daemon.copy;
	position = state.position;
	state.position = 0;
	state.stopped_cleanly = false;
	state.rank_token = rank_token;
	state_stage();
	return 0;
}

struct lost_numbers state_begin_serving(uint32_t generation)
{
	struct lost_numbers lost = {0};

	/* The copies that have been given up may have gone on to any number. */
	if (generation > state.generation) {
		state.generation = generation;
		state.reserved_counter = totals.next_counter = first_counter(generation);
		state.is_cut = true;
	}
	if (state.is_cut) {
		state.verifier = random_id();
		state.incarnation++;
		state.cut_seconds = clock_timestamp().seconds;
		lost = (struct lost_numbers){true, number_of(totals.next_counter),
					     state.reserved_counter - totals.next_counter};
	}
	if (skips_numbers)
		totals.next_counter = state.reserved_counter;
	state.is_cut = false;
	state.reserved_counter = usable_counter = totals.next_counter + NUMBERS_PER_RESERVATION;
	state_stage();
	return lost;
}

void state_stop_cleanly(void)
{
	state.stopped_cleanly = true;
	state_stage();
	db_commit();
	db_sync_own();
}

uint64_t state_incarnation(void)
{
	return state.incarnation;
}

uint64_t state_verifier(void)
{
	return state.verifier;
}

void state_change_verifier(void)
{
	state.verifier = random_id();
	state_stage();
	db_commit();
}

void state_note_lost_writes(void)
{
	state.is_cut = true;
	state_stage();
	db_commit();
}

int state_new_inode_numbers(uint32_t count, uint64_t *first)
{
	if ((totals.next_counter + count - 1) >> INODE_COUNTER_BITS)
		return -ENOSPC;
	if (totals.next_counter + count <= usable_counter) {
		*first = number_of(totals.next_counter);
		totals.next_counter += count;
		return 0;
	}

	uint64_t reserved = totals.next_counter + NUMBERS_PER_RESERVATION;

	state.reserved_counter = reserved;
	state_stage();
	db_commit();
	db_sync();
	usable_counter = MAX(usable_counter, reserved);
	return STATUS_LATER;
}

int64_t state_cut_seconds(void)
{
	return state.cut_seconds;
}

bool state_was_served(void)
{
	return state.rank_token != 0;
}

bool state_is_rebuilding(void)
{
	return state.rebuilding;
}

void state_require(enum feature feature)
{
	if (state.required_features & feature)
		return;
	state.required_features |= feature;
	state_stage();
}

void state_end_rebuilding(void)
{
	state.rebuilding = false;
	state_stage();
}

void state_skip_numbers(uint64_t least_counter)
{
	totals.next_counter = MAX(totals.next_counter, least_counter);
	state.reserved_counter = MAX(state.reserved_counter, totals.next_counter);
	state_stage();
}

uint64_t state_position(void)
{
	return position;
}

void state_set_position(uint64_t given)
{
	position = given;
}

void state_store_position(void)
{
	db_commit();
	state.position = state.stopped_cleanly && !state.is_cut ? position : 0;
	state_stage();
	db_commit();
}

enum fitness state_fitness(void)
{
	return state.is_cut ? FITNESS_CUT : position ? FITNESS_WHOLE : FITNESS_CRASHED;
}

uint64_t state_mark(void)
{
	return state.mark;
}

void state_set_mark(uint64_t mark)
{
	state.mark = mark;
	state.is_cut &= mark != MARK_NONE;
	state_stage();
	db_commit();
	db_sync_own();
}

void codec_shared_state(struct codec *codec)
{
	struct state before;

	memcpy(&before, &state, sizeof(state));
	codec_u64(codec, &state.required_features);
	codec_supply(codec, &state);
	codec_u64(codec, &totals.inodes);
	codec_u64(codec, &totals.orphans);
	codec_u64(codec, &totals.next_counter);
	/* NOLINTNEXTLINE(bugprone-*): its padding was copied too */
	if (memcmp(&before, &state, sizeof(state)) != 0)
		state_stage();
}
