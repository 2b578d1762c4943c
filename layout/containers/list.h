/* Lists of structs that carry their own links. A list is a pointer to its first item, or NULL.
 * Arguments may be evaluated more than once. */
#pragma once

#include <assert.h>
#include <stddef.h>

/* LL_: items have `next`. */

#define LL_FOREACH(list, item) for ((item) = (list); (item); (item) = (item)->next)

/* The body may remove or free the item. */
#define LL_FOREACH_SAFE(list, item, following) \
	for ((item) = (list); (item) && ((following) = (item)->next, 1); (item) = (following))

#define LL_PREPEND(list, item)                \
	do {                                  \
		typeof(list) added_ = (item); \
		added_->next = (list);        \
		(list) = added_;              \
	} while (0)

/* Walks the whole list. */
#define LL_APPEND(list, item)                                  \
	do {                                                   \
		typeof(list) added_ = (item), *end_ = &(list); \
		while (*end_)                                  \
			end_ = &(*end_)->next;                 \
		added_->next = NULL;                           \
		*end_ = added_;                                \
	} while (0)

/* DL_: items have `next` and `prev`. The first item's `prev` is the last item. */

#define DL_FOREACH LL_FOREACH
#define DL_FOREACH_SAFE LL_FOREACH_SAFE

/* Puts all of another list at the end. */
#define DL_CONCAT(list, other)                                   \
	do {                                                     \
		typeof(list) first_ = (list), joined_ = (other); \
		if (first_ && joined_) {                         \
			typeof(list) last_ = joined_->prev;      \
			joined_->prev = first_->prev;            \
			first_->prev->next = joined_;            \
			first_->prev = last_;                    \
		} else if (joined_) {                            \
			(list) = joined_;                        \
		}                                                \
	} while (0)

#define DL_APPEND(list, item)                 \
	do {                                  \
		typeof(list) added_ = (item); \
		added_->prev = added_;        \
		added_->next = NULL;          \
		DL_CONCAT(list, added_);      \
	} while (0)

/* The item must be in the list. Its own links are left as they were. */
#define DL_DELETE(list, item)                                                      \
	do {                                                                       \
		typeof(list) first_ = (list), removed_ = (item);                   \
		assert(first_ && removed_->prev);                                  \
		(removed_->next ? removed_->next : first_)->prev = removed_->prev; \
		if (removed_ == first_)                                            \
			(list) = removed_->next;                                   \
		else                                                               \
			removed_->prev->next = removed_->next;                     \
	} while (0)
