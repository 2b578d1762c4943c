weft_open(3) "Weft" "Weft Manual"

# NAME

weft_open, weft_close, weft_fstat, weft_ftruncate, weft_fsync, weft_allocate,
weft_next_data, weft_next_hole, weft_file_targets - open files in a Weft file
system

# SYNOPSIS

```
#include <weft.h>

int weft_open(struct weft *client, const char *path, int flags,
        uint32_t mode, const struct weft_layout *layout,
        struct weft_file **file);
int weft_close(struct weft_file *file);
int weft_fstat(struct weft_file *file, struct weft_stat *stat);
int weft_ftruncate(struct weft_file *file, uint64_t size);
int weft_fsync(struct weft_file *file);
int weft_allocate(struct weft_file *file, unsigned flags,
        uint64_t offset, uint64_t bytes);
int64_t weft_next_data(struct weft_file *file, uint64_t offset);
int64_t weft_next_hole(struct weft_file *file, uint64_t offset);
int weft_file_targets(struct weft_file *file, uint32_t *targets,
        size_t capacity);
```

# DESCRIPTION

*weft_open*() opens a regular file. _flags_ is *O_RDONLY*, *O_WRONLY* or
*O_RDWR*, with any of *O_CREAT*, *O_EXCL*, *O_TRUNC* and *O_NOFOLLOW*, as in
*open*(2). *O_TRUNC* needs write access, and *O_CLOEXEC* is ignored. _mode_ and
_layout_ apply if the file is created; a NULL _layout_ inherits the directory's.
*weft_stat*(3) describes paths, modes and layouts.

*weft_close*() waits for the file's nonblocking transfers, publishes its size
and drops its locks. It frees the file even when it fails. It does not wait for
the disks.

*weft_fsync*() waits until the file's data, size and name are on the disks. It
fails if a power cut has taken writes that were acknowledged but not yet synced.
It waits for the nonblocking transfers that were started before it. It and
*weft_close*() fail for a nonblocking write that failed and was not waited for.

*weft_fstat*() asks the daemons, so the size covers every finished write of
every client. *weft_ftruncate*() sets the size.

*weft_allocate*() reserves space for a range, and extends the file to cover it
unless _flags_ is *WEFT_ALLOCATE_KEEP_SIZE*. With *WEFT_ALLOCATE_PUNCH* it makes
the range a hole instead, and the size stays.

*weft_next_data*() and *weft_next_hole*() return the offset of the first byte of
data, or of a hole, at or after _offset_. The end of the file counts as a hole.

*weft_file_targets*() stores up to _capacity_ of the file's targets, in the
order of its strips, and returns how many it has: at most *WEFT_TARGETS_MAX*.

# RETURN VALUE

0, unless said otherwise above, or a negative errno.

# ERRORS

Besides those of *open*(2) and *libweft*(3):

*EBADF*
	The file's access mode does not allow the call.

*EFBIG*
	The file would pass 2^63 - 1 bytes.

*EINVAL*
	The layout or a flag is not valid, or the range to allocate is empty.

*ENXIO*
	There is no data, or no hole, at or after _offset_.

# SEE ALSO

*libweft*(3), *weft_read*(3), *weft_lock*(3)
