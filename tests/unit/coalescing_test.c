/* When windows wait for company, on a clock that moves only as the tests say. */
#include "server/objects/coalescing.h"
#include "tests/unit/unit.h"

#include <time.h>

#define WINDOW_BYTES (256 * KIB)
#define MS 1000

struct reader {
	struct stream stream;
	struct call call;
	struct window window;
};

static uint64_t now_us, waited_us;
static struct window *latecomer; /* arrives while another window waits for its turn */

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	(void)clock;
	*time = (struct timespec){(time_t)(now_us / 1000000), (long)(now_us % 1000000 * 1000)};
	return 0;
}

void condition_wait(struct condition *condition, uint64_t timeout_us)
{
	(void)condition;
	now_us += timeout_us;
	waited_us += timeout_us;
}

void condition_broadcast(struct condition *condition)
{
	(void)condition;
}

void fiber_give_way(void)
{
	struct window *window = latecomer;

	latecomer = NULL;
	if (window)
		assert_int_equal(coalescing_move(window), 0);
}

void object_lock(struct object *object)
{
	(void)object;
}

void object_unlock(struct object *object)
{
	(void)object;
}

int window_move(struct window *window)
{
	(void)window;
	return 0;
}

void windows_try_together(struct window *windows)
{
	for (struct window *window = windows; window; window = window->next)
		window->moved = true;
}

/* The reader wants half of the bytes of a window. */
static struct window *window_of(struct reader *reader, struct object *file, uint64_t index)
{
	reader->call.stream = &reader->stream;
	reader->window = (struct window){
		.call = &reader->call,
		.object = file,
		.low = index * WINDOW_BYTES,
		.high = (index + 1) * WINDOW_BYTES,
		.packed_bytes = WINDOW_BYTES / 2,
	};
	return &reader->window;
}

static void read_alone(struct reader *reader, struct object *file, uint64_t index)
{
	assert_int_equal(coalescing_move(window_of(reader, file, index)), 0);
}

/* The first wants the whole window, so that it does not wait for the second. */
static void read_together(struct reader pair[2], struct object *file, uint64_t index)
{
	window_of(&pair[0], file, index)->packed_bytes = WINDOW_BYTES;
	latecomer = window_of(&pair[1], file, index);
	assert_int_equal(coalescing_move(&pair[0].window), 0);
	assert_true(pair[0].window.moved && pair[1].window.moved);
}

static int let_all_be_forgotten(void **unused)
{
	(void)unused;
	now_us += 3600ULL * 1000 * MS;
	waited_us = 0;
	return 0;
}

static void a_window_waits_until_the_one_behind_has_been_silent_too_long(void **unused)
{
	static struct reader pair[2];
	struct object file = {.inode = 1};

	(void)unused;
	read_together(pair, &file, 0);
	read_alone(&pair[0], &file, 1);
	assert_int_equal(waited_us, 10 * MS);
	read_alone(&pair[0], &file, 2);
	assert_int_equal(waited_us, 10 * MS);
}

static void only_a_new_request_waits_for_company_that_has_finished(void **unused)
{
	static struct reader pair[2];
	struct object file = {.inode = 2};

	(void)unused;
	read_together(pair, &file, 0);
	coalescing_end(&pair[1].call);
	read_alone(&pair[0], &file, 1);
	assert_int_equal(waited_us, 0);

	coalescing_end(&pair[0].call);
	read_alone(&pair[0], &file, 2);
	assert_int_equal(waited_us, 10 * MS);
}

static void sharing_on_one_file_pays_for_no_wait_on_another(void **unused)
{
	static struct reader job[2], slow, fast;
	struct object shared = {.inode = 3}, other = {.inode = 4};

	(void)unused;
	for (uint64_t index = 0; index < 1000; index++) {
		read_together(job, &shared, index);
		read_alone(&slow, &other, index);
		read_alone(&fast, &other, index + 4);
	}
	assert_int_equal(waited_us, 30 * MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_window_waits_until_the_one_behind_has_been_silent_too_long,
				       let_all_be_forgotten),
		cmocka_unit_test_setup(only_a_new_request_waits_for_company_that_has_finished,
				       let_all_be_forgotten),
		cmocka_unit_test_setup(sharing_on_one_file_pays_for_no_wait_on_another,
				       let_all_be_forgotten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
