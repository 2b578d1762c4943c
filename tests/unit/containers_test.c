/* The hash table and the lists, against an array of the items in order. */
#include "layout/base.h"
#include "layout/containers/hash.h"
#include "layout/containers/list.h"
#include "tests/unit/unit.h"

#include <string.h>

#define ITEMS 300
#define KEY_BYTES_MAX 20

struct item {
	uint8_t key[KEY_BYTES_MAX];
	size_t key_bytes;
	struct hash_link hashed;
	struct item *prev, *next;
};

struct model {
	struct item *order[ITEMS];
	size_t count;
};

/* Adds the item at the end, or removes it if it is there. Returns whether it was. */
static bool toggle(struct model *model, struct item *item)
{
	size_t kept = 0, before = model->count;

	for (size_t i = 0; i < before; i++)
		if (model->order[i] != item)
			model->order[kept++] = model->order[i];
	model->count = kept;
	if (kept == before)
		model->order[model->count++] = item;
	return kept < before;
}

static void assert_order(const struct model *model, const struct hash *hash, struct item *list)
{
	struct item *item;
	size_t hashed = 0, listed = 0;

	HASH_FOREACH(hash, item)
		assert_ptr_equal(item, model->order[hashed++]);
	DL_FOREACH(list, item) {
		assert_ptr_equal(item->prev, model->order[(listed ? listed : model->count) - 1]);
		assert_ptr_equal(item, model->order[listed++]);
	}
	assert_int_equal(hashed, model->count);
	assert_int_equal(listed, model->count);
	assert_int_equal(hash->count, model->count);
}

static void random_changes_keep_the_order_and_find_just_what_is_there(void **state)
{
	static struct item items[ITEMS];
	struct model model = {0};
	struct hash hash = {0};
	struct item *list = NULL;
	uint64_t seed = 1;

	(void)state;
	/* Many keys are the start of another. */
	for (size_t i = 0; i < ITEMS; i++)
		items[i] = (struct item){{(uint8_t)(i / KEY_BYTES_MAX)}, 1 + i % KEY_BYTES_MAX};
	for (int64_t step = 0; step < 20000; step++) {
		struct item *item = &items[random_between(&seed, 0, step * ITEMS / 20000)];
		bool was_there = toggle(&model, item);

		assert_ptr_equal(hash_find(&hash, item->key, item->key_bytes),
				 was_there ? item : NULL);
		if (was_there) {
			hash_remove(&hash, &item->hashed);
			DL_DELETE(list, item);
		} else {
			hash_add(&hash, &item->hashed, item, item->key, item->key_bytes);
			DL_APPEND(list, item);
		}
		assert_order(&model, &hash, list);
	}
	for (size_t i = 0; i < model.count; i++)
		assert_ptr_equal(hash_take_first(&hash), model.order[i]);
	assert_null(hash_take_first(&hash));
	assert_null(hash.buckets);
}

static size_t longest_chain(const struct hash *hash)
{
	size_t longest = 0;

	for (size_t i = 0; i < hash->bucket_count; i++) {
		size_t length = 0;

		for (struct hash_link *link = hash->buckets[i]; link; link = link->next_in_bucket)
			length++;
		longest = MAX(longest, length);
	}
	return longest;
}

static void counters_spread_over_the_buckets_whichever_bits_they_are_in(void **state)
{
	static struct numbered {
		uint64_t number;
		struct hash_link hashed;
	} items[1 << 14];
	struct numbered *item, *next;
	struct hash hash = {0};

	(void)state;
	for (unsigned shift = 0; shift <= 50; shift++) {
		for (uint64_t i = 0; i < ARRAY_LENGTH(items); i++) {
			items[i].number = i << shift;
			HASH_ADD(&hash, &items[i], number);
		}
		assert_in_range(longest_chain(&hash), 1, 12);
		HASH_FOREACH_SAFE(&hash, item, next)
			hash_remove(&hash, &item->hashed);
		assert_int_equal(hash.count, 0);
	}
}

static void two_lists_join_in_order(void **state)
{
	struct item items[4];

	(void)state;
	for (size_t cut = 0; cut <= ARRAY_LENGTH(items); cut++) {
		struct item *parts[2] = {NULL, NULL};

		for (size_t i = 0; i < ARRAY_LENGTH(items); i++)
			DL_APPEND(parts[i >= cut], &items[i]);
		DL_CONCAT(parts[0], parts[1]);
		assert_ptr_equal(parts[0], items);
		for (size_t i = 0; i < ARRAY_LENGTH(items); i++) {
			assert_ptr_equal(items[i].prev, &items[(i + 3) % 4]);
			assert_ptr_equal(items[i].next, i < 3 ? &items[i + 1] : NULL);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_changes_keep_the_order_and_find_just_what_is_there),
		cmocka_unit_test(counters_spread_over_the_buckets_whichever_bits_they_are_in),
		cmocka_unit_test(two_lists_join_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
