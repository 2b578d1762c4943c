/* Memory and containers for fsck.weft, which exits if it runs out. That is as safe as any other
 * interruption. */
#pragma once

#include "layout/base.h"
#include "layout/containers/hash.h"
#include "layout/containers/list.h"

#include <stdlib.h>
#include <string.h>

_Noreturn void out_of_memory(void);

/* Zeroed. */
void *allocate(size_t bytes);
char *copy_text(const char *text);

struct array {
	char *items;
	size_t count, capacity, item_bytes;
	void (*fini)(void *item); /* for items that own more; or NULL */
};

struct array *array_new(size_t item_bytes);
void array_free(struct array *array);
void array_clear(struct array *array);

/* Each returns NULL if there is none. The item after NULL is the first. */
void *array_next(const struct array *array, const void *item);
void *array_last(const struct array *array);

/* Adds a copy, and returns it. It stays where it is until the next is added. */
void *array_add(struct array *array, const void *item);
void array_sort(struct array *array, int (*compare)(const void *, const void *));

/* The array must be sorted. */
bool array_contains(const struct array *array, const void *key,
		    int (*compare)(const void *, const void *));

#define ARRAY_FOREACH(array, item) \
	for ((item) = array_next(array, NULL); (item); (item) = array_next(array, item))

/* Keeps the order of the rest. */
#define ARRAY_REMOVE_IF(array, item, condition)                                   \
	do {                                                                      \
		size_t kept = 0;                                                  \
		ARRAY_FOREACH(array, item)                                        \
			if (!(condition))                                         \
				((typeof(item))(array)->items)[kept++] = *(item); \
			else if ((array)->fini)                                   \
				(array)->fini(item);                              \
		(array)->count = kept;                                            \
	} while (0)
