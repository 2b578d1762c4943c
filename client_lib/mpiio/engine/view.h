/* Views, and the arithmetic between etypes, stream offsets and file offsets. */
#pragma once

#include "engine/file.h"

int view_init(struct view *view, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
	      const char *datarep, bool writable);

/* The whole file, as bytes. */
int view_init_default(struct view *view);

/* Does nothing to a view that is all zeros. */
void view_fini(struct view *view);

/* The rest need the file's mutex, if the view is a file's. */

struct weft_view view_for_weft(const struct view *view);

/* The stream offset that lies this many etypes from another. Fails if it is out of range. */
int view_step(const struct view *view, uint64_t from, MPI_Offset etypes, uint64_t *stream_offset);

/* The stream offset of the first whole etype past the end of a file of this size. */
int view_find_end(const struct view *view, uint64_t file_size, uint64_t *stream_offset);
