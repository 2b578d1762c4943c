/* Allocation that cannot fail. */
#include "tools/fsck/memory.h"

#include "common/process/command_line.h"
#include "tools/fsck/status.h"

void out_of_memory(void)
{
	command_say("out of memory; a check needs about 600 bytes for each file");
	exit(FSCK_FAILED);
}

void *allocate(size_t bytes)
{
	void *memory = calloc(1, MAX(bytes, 1));

	if (!memory)
		out_of_memory();
	return memory;
}

char *copy_text(const char *text)
{
	size_t bytes = strlen(text) + 1;

	return memcpy(allocate(bytes), text, bytes);
}

struct array *array_new(size_t item_bytes)
{
	struct array *array = allocate(sizeof(*array));

	array->item_bytes = item_bytes;
	return array;
}

void array_free(struct array *array)
{
	if (!array)
		return;
	array_clear(array);
	free(array->items);
	free(array);
}

void array_clear(struct array *array)
{
	for (size_t i = 0; i < array->count && array->fini; i++)
		array->fini(array->items + i * array->item_bytes);
	array->count = 0;
}

void *array_last(const struct array *array)
{
	return array->count > 0 ? array->items + (array->count - 1) * array->item_bytes : NULL;
}

void *array_next(const struct array *array, const void *item)
{
	size_t offset = item ? (size_t)((const char *)item - array->items) + array->item_bytes : 0;

	return offset < array->count * array->item_bytes ? array->items + offset : NULL;
}

void *array_add(struct array *array, const void *item)
{
	if (array->count == array->capacity) {
		array->capacity = MAX(2 * array->capacity, 8);
		array->items = reallocarray(array->items, array->capacity, array->item_bytes);
		if (!array->items)
			out_of_memory();
	}
	return memcpy(array->items + array->count++ * array->item_bytes, item, array->item_bytes);
}

void array_sort(struct array *array, int (*compare)(const void *, const void *))
{
	if (array->count > 0)
		qsort(array->items, array->count, array->item_bytes, compare);
}

bool array_contains(const struct array *array, const void *key,
		    int (*compare)(const void *, const void *))
{
	return array->count > 0 &&
	       bsearch(key, array->items, array->count, array->item_bytes, compare);
}
