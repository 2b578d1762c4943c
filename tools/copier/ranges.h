/* A copier's part in a copy that another host runs. One thread calls these. */
#pragma once

#include "tools/support/copier.h"

/* Copies a range on another thread, and then passes the result to answer(). That is 0, or a
 * negative errno with a failure(). */
void ranges_add(const struct store *store, const struct copier_request *request, int answer_fd,
		void (*answer)(int answer_fd, int error));

/* Lets go of the store if no range is under way, so as not to count among its users. */
void ranges_rest(void);
