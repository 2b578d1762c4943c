weft_read(3) "Weft" "Weft Manual"

# NAME

weft_read, weft_write, weft_read_list, weft_write_list, weft_read_typed,
weft_write_typed, weft_start_read, weft_start_write, weft_start_read_list,
weft_start_write_list, weft_start_read_typed, weft_start_write_typed, weft_test,
weft_wait, weft_requests_sent - contiguous, list and datatype I/O

# SYNOPSIS

```
#include <weft.h>

int64_t weft_read(struct weft_file *file, void *buffer,
        uint64_t bytes, uint64_t offset);
int64_t weft_write(struct weft_file *file, const void *buffer,
        uint64_t bytes, uint64_t offset);
int64_t weft_read_list(struct weft_file *file,
        const struct iovec *memory, size_t memory_count,
        const struct weft_region *regions, size_t region_count);
int64_t weft_write_list(struct weft_file *file,
        const struct iovec *memory, size_t memory_count,
        const struct weft_region *regions, size_t region_count);
int64_t weft_read_typed(struct weft_file *file, void *buffer,
        uint64_t count, const struct weft_type *memory_type,
        const struct weft_view *view, uint64_t stream_offset);
int64_t weft_write_typed(struct weft_file *file, const void *buffer,
        uint64_t count, const struct weft_type *memory_type,
        const struct weft_view *view, uint64_t stream_offset);
int weft_start_read(struct weft_file *file, void *buffer,
        uint64_t bytes, uint64_t offset,
        struct weft_request **request);
int weft_start_write(struct weft_file *file, const void *buffer,
        uint64_t bytes, uint64_t offset,
        struct weft_request **request);
int weft_start_read_list(struct weft_file *file,
        const struct iovec *memory, size_t memory_count,
        const struct weft_region *regions, size_t region_count,
        struct weft_request **request);
int weft_start_write_list(struct weft_file *file,
        const struct iovec *memory, size_t memory_count,
        const struct weft_region *regions, size_t region_count,
        struct weft_request **request);
int weft_start_read_typed(struct weft_file *file, void *buffer,
        uint64_t count, const struct weft_type *memory_type,
        const struct weft_view *view, uint64_t stream_offset,
        struct weft_request **request);
int weft_start_write_typed(struct weft_file *file,
        const void *buffer, uint64_t count,
        const struct weft_type *memory_type,
        const struct weft_view *view, uint64_t stream_offset,
        struct weft_request **request);
int weft_test(struct weft_request *request);
int64_t weft_wait(struct weft_request *request);
uint64_t weft_requests_sent(void);
```

# DESCRIPTION

Each call works on all its targets at once, and streams its data in bounded
pieces. The library keeps no file data: a write has reached the daemons when it
returns, and *weft_fsync*(3) waits for the disks. Writes to different bytes never
disturb each other. Writes to the same bytes at the same time may mix, unless
they take turns with *weft_lock*(3).

A read gives zeros for holes. It stops at the first byte that lies past the end
of the file, and leaves the rest of the memory untouched.

## Contiguous I/O

*weft_read*() and *weft_write*() move _bytes_ between _buffer_ and the file at
_offset_.

## List I/O

*weft_read_list*() and *weft_write_list*() move the bytes of a list of memory
regions, in order, from or to a list of file regions.

```
struct weft_region {
    uint64_t offset;
    uint64_t bytes;
};
```

Both lists must hold the same number of bytes. Regions may be empty and in any
order. Where a write's regions overlap, the later one wins. Each target is sent
only its own regions, as many in one request as fit.

## Datatype I/O

*weft_read_typed*() and *weft_write_typed*() move _count_ tiles of _memory_type_
at _buffer_, from or to the stream of _view_, starting _stream_offset_ bytes into
that stream. A NULL _memory_type_ stands for single bytes. *weft_type_bytes*(3)
describes types and views.

The view's type itself is sent, and each daemon works out its own share. So a
call is one short request on each target that it touches, however many regions
it has. A view that overlaps, descends or has too long a description goes
as list I/O instead, with the same result.

## Nonblocking forms

Each function with "start" in its name begins a transfer and stores a
_request_. Transfers run on the library's threads, in no particular order. Only
the data must stay in place meanwhile: lists, views and types may be freed at
once.

*weft_test*() returns 1 if the transfer is over, and 0 if not. *weft_wait*()
waits for it, frees the request, and returns what the blocking form would have.
Every request must be waited for, once.

*weft_fsync*(3) and *weft_close*(3) wait for the transfers that were started on
the file before them. If a write has failed and has not been waited for yet, the
first of them to come fails too. *weft_wait*() still returns the write's error.

## Counting requests

*weft_requests_sent*() returns how many read and write requests the calling
thread has sent so far, counting each target's.

# RETURN VALUE

Transfers return the number of bytes moved, and the functions that start one
return 0. On failure they return a negative errno, and a write may have stored
any part of its data.

# ERRORS

Besides those of *libweft*(3):

*EAGAIN*
	The client has too many nonblocking transfers under way.

*EBADF*
	The file's access mode does not allow the call.

*EFBIG*
	A target's share of the file would pass the largest file of its own file
	system.

*EINVAL*
	The lists differ in their number of bytes, or the view's type is empty or
	reaches below offset 0. Nothing is written.

*EOVERFLOW*
	An offset or a count passes 2^63 - 1. Nothing is written.

# SEE ALSO

*libweft*(3), *weft_open*(3), *weft_type_bytes*(3), and _docs/limits.md_ in
Weft's source for the limits.
