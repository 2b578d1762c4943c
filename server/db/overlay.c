/* A hash table of edits. */
#include "server/db/overlay.h"

#include "server/runtime/this_daemon.h"

struct kept_edit {
	struct edit edit;
	UT_hash_handle hh;
	uint8_t bytes[]; /* the key, then the value */
};

static struct kept_edit *edits;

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
	struct kept_edit *replaced;
	uint8_t *value = mempcpy(kept->bytes, edit.key.data, edit.key.bytes);

	if (edit.value.bytes > 0)
		memcpy(value, edit.value.data, edit.value.bytes);
	kept->edit = (struct edit){
		{kept->bytes, edit.key.bytes}, edit.exists, {value, edit.value.bytes}};
	HASH_REPLACE(hh, edits, bytes[0], edit.key.bytes, kept, replaced);
	free(replaced);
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
	struct kept_edit *kept;

	HASH_FIND(hh, edits, key.data, key.bytes, kept);
	return kept ? &kept->edit : NULL;
}

bool overlay_is_empty(void)
{
	return !edits;
}

static int by_key(const struct kept_edit *a, const struct kept_edit *b)
{
	return memcmp(a->bytes, b->bytes, MIN(a->edit.key.bytes, b->edit.key.bytes));
}

void overlay_drain(void (*take)(void *context, const struct edit *edit), void *context)
{
	HASH_SORT(edits, by_key);

	struct kept_edit *kept = edits;

	HASH_CLEAR(hh, edits);
	for (struct kept_edit *next; kept; kept = next) {
		next = kept->hh.next;
		take(context, &kept->edit);
		free(kept);
	}
}
