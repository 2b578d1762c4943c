/* Rank 0's own hold on a file, through the mount or with the store's key. The ticket that it yields
 * lets every rank in, and is good until first_open_close(). */
#pragma once

#include "engine/base.h"

struct first_open {
	int fd;              /* on the mount, or -1 */
	struct weft *client; /* for a prefixed name, or NULL */
	struct weft_file *file;
};

#define FIRST_OPEN_NONE ((struct first_open){.fd = -1})

/* flags are open(2)'s. The layout applies if the file is created. Call first_open_close() even
 * after a failure. */
int first_open_open(struct first_open *first_open, const char *name, int flags,
		    const struct weft_layout *layout, struct weft_ticket *ticket);

/* Makes this host's mount forget the size that it knew before the ranks wrote. */
void first_open_refresh(const struct first_open *first_open);

/* Leaves FIRST_OPEN_NONE, on which it does nothing. */
int first_open_close(struct first_open *first_open);

int first_open_delete(const char *name);
