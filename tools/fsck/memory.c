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

UT_array *array_new(size_t item_bytes)
{
	UT_array *array = allocate(sizeof(*array));

	array->icd.sz = item_bytes;
	return array;
}

void array_free(UT_array *array)
{
	if (array)
		utarray_free(array);
}

void *array_add(UT_array *array, const void *item)
{
	utarray_push_back(array, item);
	return utarray_back(array);
}

void array_sort(UT_array *array, int (*compare)(const void *, const void *))
{
	if (array->d)
		utarray_sort(array, compare);
}

bool array_contains(const UT_array *array, const void *key,
		    int (*compare)(const void *, const void *))
{
	return array->d && utarray_find(array, key, compare);
}
