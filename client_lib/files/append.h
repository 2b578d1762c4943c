/* Appends, which are atomic across clients. */
#pragma once

#include "client_lib/files/file.h"

/* Writes at the end of the file, and gives that offset. Returns how many bytes the file has gained,
 * which are the first of the data, or an error if that is none or cannot be known. */
MUST_CHECK int64_t append_write(struct weft_file *file, const void *data, size_t bytes,
				uint64_t *offset);
