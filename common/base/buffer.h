/* Buffers for file data. They start on a page, as the kernel's copies of it do: between addresses
 * that lie a few bytes apart within their pages, as malloc() makes them, some processors copy at a
 * fifth of their speed. */
#pragma once

#include "layout/base.h"

#include <stdlib.h>

/* Not zeroed. Returns NULL, or memory to free(). */
static inline void *buffer_new(size_t bytes)
{
	void *buffer;

	return posix_memalign(&buffer, 4 * KIB, bytes) == 0 ? buffer : NULL;
}
