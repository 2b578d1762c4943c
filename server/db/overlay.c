/* A hash table of edits. */
#include "server/db/overlay.h"

#include "server/runtime/this_daemon.h"

struct kept_edit {
	struct edit edit;
	struct hash_link hashed;
	uint8_t bytes[]; /* the key, then the value */
};

static struct hash edits;

void codec_edit(struct codec *codec, struct edit *edit)
{
	codec_blob(codec, &edit->key);
	codec_bool(codec, &edit->exists);
	if (edit->exists)
		codec_blob(codec, &edit->value);
}

static void keep(struct edit edit)
{
	struct kept_edit *kept = allocate(sizeof(*kept) + edit.key.bytes + edit.value.bytes);
	struct kept_edit *replaced = hash_find(&edits, edit.key.data, edit.key.bytes);
	uint8_t *value = mempcpy(kept->bytes, edit.key.data, edit.key.bytes);

	if (edit.value.bytes > 0)
		memcpy(value, edit.value.data, edit.value.bytes);
	kept->edit = (struct edit){
		{kept->bytes, edit.key.bytes}, edit.exists, {value, edit.value.bytes}};
	if (replaced)
		hash_remove(&edits, &replaced->hashed);
	free(replaced);
	hash_add(&edits, &kept->hashed, kept, kept->bytes, edit.key.bytes);
}

void overlay_add(struct blob batch)
{
	struct codec decoder;

	for (codec_init_decoder(&decoder, batch); codec_has_more(&decoder);) {
		struct edit edit = {0};

		codec_edit(&decoder, &edit);
		assert(!decoder.error); /* it was just encoded, or has passed its checksum */
		keep(edit);
	}
}

const struct edit *overlay_find(struct blob key)
{
	struct kept_edit *kept = hash_find(&edits, key.data, key.bytes);

	return kept ? &kept->edit : NULL;
}

bool overlay_is_empty(void)
{
	return edits.count == 0;
}

static int by_key(const void *left, const void *right)
{
	struct blob a = (*(struct kept_edit *const *)left)->edit.key;
	struct blob b = (*(struct kept_edit *const *)right)->edit.key;
	int order = memcmp(a.data, b.data, MIN(a.bytes, b.bytes));

	return order ? order : (a.bytes > b.bytes) - (a.bytes < b.bytes);
}

void overlay_drain(void (*take)(void *context, const struct edit *edit), void *context)
{
	size_t count = edits.count;
	struct kept_edit **sorted = allocate((count + 1) * sizeof(struct kept_edit *));

	for (size_t i = 0; i < count; i++)
		sorted[i] = hash_take_first(&edits);
	qsort(sorted, count, sizeof(struct kept_edit *), by_key);
	for (size_t i = 0; i < count; i++) {
		take(context, &sorted[i]->edit);
		free(sorted[i]);
	}
	free(sorted);
}
