/* Lock sets, against a table of every owner's mode on every byte. */
#include "layout/locks.h"
#include "tests/unit/unit.h"

#include <string.h>

#define OWNERS 4 /* two in each of two clients */
#define BYTES 40

struct table {
	uint8_t mode[OWNERS][BYTES];
};

static size_t row_of(const struct lock *lock)
{
	return 2 * lock->client + lock->owner;
}

static struct lock random_lock(uint64_t *seed)
{
	struct lock lock = {0};

	lock.client = random_between(seed, 0, 1);
	lock.owner = random_between(seed, 0, 1);
	lock.mode = random_between(seed, LOCK_MODE_NONE, LOCK_MODE_EXCLUSIVE);
	lock.start = random_between(seed, 0, BYTES - 1);
	lock.end = lock.start + random_between(seed, 1, 12);
	lock.end = MIN(lock.end, BYTES);
	return lock;
}

static bool table_conflicts(const struct table *table, const struct lock *wanted)
{
	for (size_t row = 0; row < OWNERS; row++)
		for (uint64_t byte = wanted->start; byte < wanted->end; byte++)
			if (row != row_of(wanted) &&
			    table->mode[row][byte] + wanted->mode > LOCK_MODE_EXCLUSIVE)
				return true;
	return false;
}

/* The set must also be minimal: one lock for each run of one mode. */
static void assert_set_matches(const struct lock_set *set, const struct table *table)
{
	struct table held = {0};
	size_t runs = 0;

	for (const struct lock *lock = set->locks; lock != set->locks + set->count; lock++)
		memset(&held.mode[row_of(lock)][lock->start], (int)lock->mode,
		       lock->end - lock->start);
	assert_memory_equal(&held, table, sizeof(held));

	for (size_t row = 0; row < OWNERS; row++)
		for (size_t byte = 0; byte < BYTES; byte++)
			runs += held.mode[row][byte] &&
				(byte == 0 || held.mode[row][byte] != held.mode[row][byte - 1]);
	assert_int_equal(set->count, runs);
}

static void random_locks_split_join_and_conflict_as_posix_says(void **state)
{
	struct lock_set set = {0};
	struct table table = {0};
	uint64_t seed = 1;

	(void)state;
	for (int step = 1; step <= 50000; step++) {
		struct lock lock = random_lock(&seed);
		bool conflict = table_conflicts(&table, &lock);

		assert_int_equal(lock_set_conflict(&set, &lock) != NULL, conflict);
		if (!conflict) {
			assert_int_equal(lock_set_reserve(&set, &lock), 0);
			lock_set_apply(&set, lock);
			memset(&table.mode[row_of(&lock)][lock.start], (int)lock.mode,
			       lock.end - lock.start);
		}
		if (step % 100 == 0) {
			lock_set_drop_client(&set, lock.client);
			memset(table.mode + 2 * lock.client, 0, 2 * sizeof(table.mode[0]));
		}
		assert_set_matches(&set, &table);
	}
	lock_set_fini(&set);
}

static void locks_of_different_spaces_never_meet(void **state)
{
	struct lock lock = {.mode = LOCK_MODE_EXCLUSIVE, .end = LOCK_END_OF_FILE};
	struct lock_set set = {0};

	(void)state;
	assert_int_equal(lock_set_reserve(&set, &lock), 0);
	lock_set_apply(&set, lock);
	assert_true(lock_set_holds(&set, &lock));

	lock.owner = 1;
	assert_false(lock_set_holds(&set, &lock));
	assert_non_null(lock_set_conflict(&set, &lock));
	lock.space = LOCK_SPACE_FLOCK;
	assert_null(lock_set_conflict(&set, &lock));
	lock_set_fini(&set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_locks_split_join_and_conflict_as_posix_says),
		cmocka_unit_test(locks_of_different_spaces_never_meet),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
