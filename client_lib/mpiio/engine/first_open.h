/* Rank 0's own hold on a file, through the mount or with the store's key. The ticket that it yields
 * lets every rank in, and is good until origin_close(). */
#pragma once

#include "engine/base.h"

struct origin {
	int fd;              /* on the mount, or -1 */
	struct weft *client; /* for a prefixed name, or NULL */
	struct weft_file *file;
};

#define ORIGIN_NONE ((struct origin){.fd = -1})

/* flags are open(2)'s. The layout applies if the file is created. Call origin_close() even after a
 * failure. */
int origin_open(struct origin *origin, const char *name, int flags,
		const struct weft_layout *layout, struct weft_ticket *ticket);

/* Makes this host's mount forget the size that it knew before the ranks wrote. */
void origin_refresh(const struct origin *origin);

/* Leaves ORIGIN_NONE, on which it does nothing. */
int origin_close(struct origin *origin);

int origin_delete(const char *name);
