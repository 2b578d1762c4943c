/* A table with one place for each hash of an inode. */
#include "server/metadata/contention.h"

#include "common/base/clock.h"
#include "layout/inode.h"
#include "server/runtime/this_daemon.h"

#define PLACES 4096
#define FIRST_MEMORY_US 1000
#define LONG_MEMORY_US 100000U
#define STEP_US 10000
#define TURNS_BEFORE_STEPS 64

/* A writer that has to write through loses more than a reader that has to ask. */
static const struct {
	uint32_t kind, memory_us;
} kinds_table[] = {
	{CACHE_ATTRIBUTES, LONG_MEMORY_US}, {CACHE_NAMES, LONG_MEMORY_US}, {CACHE_WRITES, 20000}};

static struct contention {
	uint64_t inode;
	struct claim {
		uint64_t client;   /* the last to make it */
		uint64_t until_us; /* against all but that one */
		uint64_t until_us_against_it;
	} claims[ARRAY_LENGTH(kinds_table)];
	uint64_t noted_us;
	uint64_t last_changer;
	uint32_t turns;
	uint32_t memory_us; /* at most, for any kind */
	uint64_t steady_until_us;
} places[PLACES];

static struct contention *place_of(uint64_t inode)
{
	return &places[inode % PLACES];
}

static struct contention *find(uint64_t inode)
{
	return place_of(inode)->inode == inode ? place_of(inode) : NULL;
}

/* It grows each time that it has proved too short. */
static uint32_t memory_after(const struct contention *place, enum conflict conflict,
			     uint64_t now_us)
{
	uint64_t gap_us = now_us - place->noted_us;

	if (conflict == CONFLICT_ON_FILE)
		return LONG_MEMORY_US;
	if (conflict == CONFLICT_NONE || gap_us < place->memory_us)
		return place->memory_us;
	return gap_us > LONG_MEMORY_US ? FIRST_MEMORY_US
				       : MIN(4 * place->memory_us, LONG_MEMORY_US);
}

void contention_note(uint64_t inode, uint32_t kinds, uint64_t client, enum conflict conflict)
{
	struct contention *place = place_of(inode);
	bool is_news = conflict != CONFLICT_NONE;

	if (place->inode != inode && !is_news)
		return;
	uint64_t now_us = clock_us();
	if (place->inode != inode && now_us < place->steady_until_us)
		return;
	if (place->inode != inode)
		*place = (struct contention){inode};
	place->memory_us = memory_after(place, conflict, now_us);
	for (size_t i = 0; i < ARRAY_LENGTH(kinds_table); i++) {
		struct claim *claim = &place->claims[i];

		if (!(kinds & kinds_table[i].kind) || (!is_news && now_us >= claim->until_us))
			continue;
		if (claim->client != client)
			claim->until_us_against_it = claim->until_us;
		claim->client = client;
		claim->until_us = now_us + MIN(kinds_table[i].memory_us, place->memory_us);
		place->noted_us = now_us;
	}
}

void contention_forget(uint64_t inode)
{
	struct contention *place = find(inode);

	if (place)
		memset(place->claims, 0, sizeof(place->claims));
}

uint32_t contention_kinds(uint64_t inode, uint64_t client)
{
	const struct contention *place = find(inode);
	uint32_t kinds = 0;

	for (size_t i = 0; place && i < ARRAY_LENGTH(kinds_table); i++) {
		const struct claim *claim = &place->claims[i];

		if (clock_us() <
		    (claim->client == client ? claim->until_us_against_it : claim->until_us))
			kinds |= kinds_table[i].kind;
	}
	return kinds;
}

uint32_t contention_steady_us(uint64_t directory)
{
	const struct contention *place = find(directory);
	uint64_t now_us = place ? clock_us() : 0;

	return place && now_us < place->steady_until_us
		       ? (uint32_t)(place->steady_until_us - now_us)
		       : 0;
}

/* A predecessor's steps have to end too. */
static bool is_past_step(uint64_t inode)
{
	return contention_steady_us(inode) == 0 && uptime_ms() > STEP_US / 1000 + 1;
}

bool contention_admit_entry(uint64_t directory, uint64_t client)
{
	struct contention *place = find(directory);

	if (place && !(contention_kinds(directory, client) & CACHE_ATTRIBUTES))
		place->turns = 0;
	else if (place && place->last_changer != client)
		place->turns = MIN(place->turns + 1, TURNS_BEFORE_STEPS);
	if (place)
		place->last_changer = client;
	return (place && place->turns == TURNS_BEFORE_STEPS) || is_past_step(directory);
}

bool contention_end_steps(uint64_t inode)
{
	struct contention *place = find(inode);

	if (place)
		place->turns = 0;
	return is_past_step(inode);
}

void contention_begin_step(uint64_t directory)
{
	struct contention *place = find(directory);

	if (place && place->turns == TURNS_BEFORE_STEPS)
		place->steady_until_us = clock_us() + STEP_US;
}
