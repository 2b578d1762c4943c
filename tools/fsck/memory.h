/* Memory and containers for fsck.weft, which exits if it runs out. That is as safe as any other
 * interruption. */
#pragma once

#include "layout/base.h"

_Noreturn void out_of_memory(void);

/* Zeroed. */
void *allocate(size_t bytes);
char *copy_text(const char *text);

#define uthash_fatal(message) out_of_memory()
#define utarray_oom() out_of_memory()
#include <utarray.h>
#include <uthash.h>
#include <utlist.h>

/* An array of plain values, which ends with array_free(). Items that own more need icd.dtor set. */
UT_array *array_new(size_t item_bytes);
void array_free(UT_array *array);

/* Adds a copy, and returns it. It stays where it is until the next is added. */
void *array_add(UT_array *array, const void *item);
void array_sort(UT_array *array, int (*compare)(const void *, const void *));

/* The array must be sorted. */
bool array_contains(const UT_array *array, const void *key,
		    int (*compare)(const void *, const void *));

#define ARRAY_FOREACH(array, item) \
	for ((item) = utarray_front(array); (item); (item) = utarray_next(array, item))

/* Keeps the order of the rest. */
#define ARRAY_REMOVE_IF(array, item, condition)                               \
	do {                                                                  \
		unsigned kept = 0;                                            \
		ARRAY_FOREACH(array, item)                                    \
			if (!(condition))                                     \
				((typeof(item))(array)->d)[kept++] = *(item); \
			else if ((array)->icd.dtor)                           \
				(array)->icd.dtor(item);                      \
		(array)->i = kept;                                            \
	} while (0)
