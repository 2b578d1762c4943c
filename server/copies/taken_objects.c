/* A copy that is being rebuilt gets every change too, whatever it has of the object. So an object
 * takes a change's stamp only if it had the one before. */
#include "server/copies/taken_objects.h"

#include "server/db/space.h"
#include "server/db/state.h"
#include "server/objects/blocks.h"
#include "server/objects/checksums.h"
#include "server/objects/files.h"
#include "server/objects/resize.h"
#include "server/objects/seal.h"
#include "server/objects/sieve.h"

/* ---- Changes ---- */

static void add_runs(struct codec *list, struct window *window)
{
	struct runs *runs = &window->groups[window->group_count];

	codec_runs(list, runs);
	if (window->group_count++ == 0)
		window->low = window->high = (uint64_t)runs->offset;
	codec_require(
		list,
		range_fits(window->low, SCRATCH_BYTES) && (uint64_t)runs->offset >= window->high &&
			(uint64_t)runs->offset - window->low < SCRATCH_BYTES &&
			runs->count - 1 < SCRATCH_BYTES && runs->bytes - 1 < SCRATCH_BYTES &&
			(runs->count == 1 || (uint64_t)runs->stride - runs->bytes < SCRATCH_BYTES));
	if (list->error)
		return;
	window->high =
		(uint64_t)runs->offset + (runs->count - 1) * (uint64_t)runs->stride + runs->bytes;
	window->packed_bytes += runs->count * runs->bytes;
}

static int take_write(struct object *object, const struct record *record)
{
	struct runs groups[WINDOW_GROUPS_MAX];
	struct window window = {.object = object,
				.writing = true,
				.groups = groups,
				.skips_blocks = true,
				.packed = (uint8_t *)record->data.data};
	struct codec list;

	for (codec_init_decoder(&list, record->list);
	     codec_has_more(&list) && window.group_count < WINDOW_GROUPS_MAX;)
		add_runs(&list, &window);
	if (list.error || window.group_count == 0 || window.packed_bytes != record->data.bytes ||
	    window.high - round_down(window.low, BLOCK_BYTES) > SCRATCH_BYTES)
		return -EINVAL;

	/* The primary keeps to the room that it has heard of, and may have passed that a little. */
	int error = space_for_names();

	return error ? error : window_write(&window);
}

/* What is set aside on a disk can make an object longer, and need not be alike on all. */
static int take_truncation(struct object *object, const struct record *record)
{
	int error = object_cut_to_epoch(object, record->epoch, record->length);

	return error ? error : object_set_length(object, record->end);
}

static int take_allocation(struct object *object, const struct record *record)
{
	struct allocate_request request = {.extent = {record->start, record->end - record->start},
					   record->flag,
					   record->length};
	int error = record->end <= FILE_BYTES_MAX ? object_allocate(object, &request) : -EINVAL;

	return error ? error : object_set_length(object, record->length);
}

static int take_change(struct object *object, const struct record *record,
		       int (*change)(struct object *object, const struct record *record))
{
	bool is_alike = record->stamp != STAMP_UNKNOWN && record->stamp == object->record.stamp;

	object->record.striping = record->striping;

	int error = change(object, record);

	if (!object->exists)
		return error;
	object->record.stamp = is_alike && !error ? record->position : STAMP_UNKNOWN;
	object->dirty = true;
	if (record->kind == RECORD_TRUNCATE) {
		object_save(object);
		db_sync_own();
	}
	return error;
}

/* ---- What the primary has ---- */

static int take_shape(struct object *object, const struct record *record)
{
	object->record.stamp = STAMP_UNKNOWN;
	/* Its blocks are about to be compared, and the cache keeps what a failed sync has lost. */
	if (!record->position)
		object_file_drop_cache(object);

	int error = object_set_length(object, record->length);

	object->record.epoch = record->epoch;
	object->record.striping = record->striping;
	object_save(object);
	return error;
}

static int take_hole(struct object *object, const struct record *record)
{
	struct allocate_request request = {.extent = {record->start, record->end - record->start},
					   true};

	if (record->start == record->end ||
	    (record->start >= object->record.lost_length &&
	     blocks_next_stored(object, record->start) >= record->end))
		return 0;
	return object_allocate(object, &request);
}

enum verdict {
	BLOCK_ALIKE,
	BLOCK_DIFFERS,
	BLOCK_BAD, /* on the primary, and this copy has nothing better */
};

static int judge(struct object *object, const struct record *record, uint8_t *verdicts)
{
	const uint8_t *data = record->data.data;
	/* What a current copy has of a block that its primary has lost may be the last of it. */
	bool is_compared = record->position == 0 && state_mark() != MARK_NONE;
	uint8_t own[BLOCK_BYTES];
	struct codec list;

	for (size_t at = 0; at < record->data.bytes; at += BLOCK_BYTES) {
		uint64_t offset = record->end + at;
		bool is_alike =
			checksum_get(object, offset / BLOCK_BYTES) == checksum_of(data + at) &&
			blocks_load(object, own, offset, BLOCK_BYTES) == 0 &&
			memcmp(own, data + at, BLOCK_BYTES) == 0;

		verdicts[at / BLOCK_BYTES] = is_alike ? BLOCK_ALIKE : BLOCK_DIFFERS;
	}
	for (codec_init_decoder(&list, record->list); codec_has_more(&list);) {
		struct bad_block bad;

		codec_bad_block(&list, &bad);
		if (bad.object_offset - record->end >= record->data.bytes)
			return -EINVAL;

		bool is_kept =
			is_compared ||
			(checksum_get(object, bad.object_offset / BLOCK_BYTES) == bad.checksum &&
			 (bad.checksum == CHECKSUM_LOST ||
			  blocks_read_sound(object, own, bad.object_offset)));

		verdicts[(bad.object_offset - record->end) / BLOCK_BYTES] =
			is_kept ? BLOCK_ALIKE : BLOCK_BAD;
	}
	return list.error ? -EINVAL : 0;
}

static int replace_blocks(struct object *object, const uint8_t *data, uint64_t start, uint64_t end,
			  enum verdict verdict)
{
	end = MIN(end, object->record.length);

	int error = space_for_data(end - start);

	if (!error)
		error = object_unseal(object, start, end);
	if (error || verdict == BLOCK_DIFFERS)
		return error ? error : blocks_write_back(object, data, start, end - start);
	blocks_condemn(object, start, end);
	return 0;
}

/* Only what differs is written, so holes stay holes. */
static int take_blocks(struct object *object, const struct record *record, uint64_t *mended)
{
	uint8_t verdicts[WINDOW_BYTES_MAX / BLOCK_BYTES] = {0};
	size_t count = record->data.bytes / BLOCK_BYTES;

	if (record->data.bytes % BLOCK_BYTES || count > ARRAY_LENGTH(verdicts) ||
	    record->end > object->record.length ||
	    (count > 0 &&
	     (record->end % BLOCK_BYTES ||
	      record->end + record->data.bytes > round_up(object->record.length, BLOCK_BYTES))))
		return -EINVAL;

	int error = take_hole(object, record);

	if (!error)
		error = judge(object, record, verdicts);
	for (size_t first = 0, end = 0; first < count && !error; first = end) {
		while (end < count && verdicts[end] == verdicts[first])
			end++;
		if (verdicts[first] == BLOCK_ALIKE)
			continue;
		*mended += verdicts[first] == BLOCK_DIFFERS ? end - first : 0;
		error = replace_blocks(object,
				       (const uint8_t *)record->data.data + first * BLOCK_BYTES,
				       record->end + first * BLOCK_BYTES,
				       record->end + end * BLOCK_BYTES, verdicts[first]);
	}
	return error;
}

static int take_stamp(struct object *object, const struct record *record)
{
	object->record.stamp = record->stamp;
	object->record.damaged &= record->flag;
	object_save(object);
	return 0;
}

static int take_locked(struct object *object, const struct record *record, uint64_t *mended)
{
	int error = object_open(object);

	if (error)
		return error;
	switch (record->kind) {
	case RECORD_WRITE:
		return take_change(object, record, take_write);
	case RECORD_TRUNCATE:
		return take_change(object, record, take_truncation);
	case RECORD_ALLOCATE:
		return take_change(object, record, take_allocation);
	case RECORD_SHAPE:
		return take_shape(object, record);
	case RECORD_BLOCKS:
		return take_blocks(object, record, mended);
	default:
		return take_stamp(object, record);
	}
}

int take_object_record(const struct record *record, uint64_t *mended)
{
	struct object *object = object_get(record->inode);
	int error = 0;

	if (record->kind != RECORD_SHAPE || record->flag) {
		object_lock(object);
		error = take_locked(object, record, mended);
		object_unlock(object);
	} else if (object->exists) {
		error = objects_drop(&(struct inode_range){record->inode, 1}, 1);
	}
	object_put(object);
	return error;
}

/* ---- Comparing ---- */

static bool differs(const struct object_version *primary)
{
	struct object *object = object_get(primary->inode);
	const struct object_record *own = &object->record;

	object_lock(object);

	bool is_alike = object_open(object) == 0 && object->exists && !own->damaged &&
			own->stamp != STAMP_UNKNOWN && own->stamp == primary->stamp &&
			own->epoch == primary->epoch && own->length == primary->length;

	object_unlock(object);
	object_put(object);
	return !is_alike;
}

static bool is_listed(const struct object_version *page, size_t count, uint64_t inode)
{
	while (count > 0 && page[count - 1].inode != inode)
		count--;
	return count > 0;
}

static int drop_unlisted(const struct record *record, const struct object_version *page,
			 size_t count, uint64_t *mended)
{
	struct inode_range *extra = allocate(BATCH_ITEMS_MAX * sizeof(*extra));
	size_t extra_count = BATCH_ITEMS_MAX;
	int error = 0;

	while (!error && extra_count == BATCH_ITEMS_MAX) {
		struct scan scan;

		scan_init(&scan, key_of(TABLE_OBJECTS, record->start),
			  key_of(TABLE_OBJECTS, record->end));
		for (extra_count = 0; extra_count < BATCH_ITEMS_MAX && scan_next(&scan);)
			if (!is_listed(page, count, scan.numbers[0]))
				extra[extra_count++] = (struct inode_range){scan.numbers[0], 1};
		scan_fini(&scan);
		*mended += record->flag ? 0 : extra_count;
		error = extra_count > 0 ? objects_drop(extra, extra_count) : 0;
	}
	free(extra);
	return error;
}

int take_object_page(const struct record *record, uint64_t *differing, uint64_t *mended)
{
	struct object_version page[PAGE_OBJECTS_MAX];
	struct codec list;
	size_t count = 0;

	for (codec_init_decoder(&list, record->list);
	     codec_has_more(&list) && count < PAGE_OBJECTS_MAX;)
		codec_object_version(&list, &page[count++]);
	if (list.error || codec_has_more(&list))
		return -EINVAL;
	*differing = 0;
	for (size_t i = 0; i < count; i++)
		*differing |= (uint64_t)differs(&page[i]) << i;
	return drop_unlisted(record, page, count, mended);
}
