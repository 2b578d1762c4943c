/* A read sees the latest commit, and nothing of a database that has been closed. */
#include "server/db/db.h"
#include "server/runtime/this_daemon.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEY key_of(TABLE_INODE_VALUES, 1)
#define MISSING 0

static char folder[PATH_MAX];

static void codec_number(struct codec *codec, void *number)
{
	codec_u64(codec, number);
}

static uint64_t get(void)
{
	uint64_t number = MISSING;

	db_get(KEY, codec_number, &number);
	return number;
}

/* A scan hands the commits over to RocksDB. */
static void store(uint64_t number)
{
	struct scan scan;

	if (number == MISSING)
		db_delete(KEY);
	else
		db_put(KEY, codec_number, &number);
	db_commit();
	scan_init_table(&scan, TABLE_INODE_VALUES, 0);
	scan_fini(&scan);
}

static int open_new_database(void **unused)
{
	(void)unused;
	snprintf(folder, sizeof(folder), "%s/weft-db-XXXXXX", P_tmpdir);
	this_daemon.path = mkdtemp(folder);
	this_daemon.folder_fd = open(folder, O_RDONLY | O_DIRECTORY);
	return this_daemon.folder_fd < 0 ? -1 : db_open(true);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static int remove_database(void **unused)
{
	(void)unused;
	db_close();
	close(this_daemon.folder_fd);
	return nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

static void a_read_sees_the_latest_commit(void **unused)
{
	const uint64_t values[] = {1, 2, MISSING, 3};

	(void)unused;
	assert_int_equal(get(), MISSING);
	for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
		store(values[i]);
		assert_int_equal(get(), values[i]);
	}
}

static void a_new_database_is_empty(void **unused)
{
	store(1);
	assert_int_equal(get(), 1);
	assert_int_equal(remove_database(unused), 0);
	assert_int_equal(open_new_database(unused), 0);
	assert_int_equal(get(), MISSING);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_read_sees_the_latest_commit, open_new_database,
						remove_database),
		cmocka_unit_test_setup_teardown(a_new_database_is_empty, open_new_database,
						remove_database),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
