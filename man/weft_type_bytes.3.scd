weft_type_bytes(3) "Weft" "Weft Manual"

# NAME

weft_type_bytes, weft_type_contiguous, weft_type_vector, weft_type_indexed,
weft_type_struct, weft_type_subarray, weft_type_resized, weft_type_free,
weft_type_query, weft_type_pack, weft_type_unpack, weft_view_file_offset,
weft_view_stream_offset, weft_view_regions, weft_view_sendable - datatypes and
views

# SYNOPSIS

```
#include <weft.h>

int weft_type_bytes(uint64_t bytes, struct weft_type **type);
int weft_type_contiguous(uint64_t count,
        const struct weft_type *child, struct weft_type **type);
int weft_type_vector(uint64_t count, uint64_t block_length,
        int64_t stride, const struct weft_type *child,
        struct weft_type **type);
int weft_type_indexed(size_t count, const uint64_t *block_lengths,
        const int64_t *displacements, const struct weft_type *child,
        struct weft_type **type);
int weft_type_struct(size_t count, const uint64_t *block_lengths,
        const int64_t *displacements,
        const struct weft_type *const *children,
        struct weft_type **type);
int weft_type_subarray(size_t dimensions, const uint64_t *sizes,
        const uint64_t *subsizes, const uint64_t *starts,
        enum weft_order order, const struct weft_type *child,
        struct weft_type **type);
int weft_type_resized(const struct weft_type *child,
        int64_t lower_bound, int64_t extent,
        struct weft_type **type);
void weft_type_free(struct weft_type *type);
void weft_type_query(const struct weft_type *type,
        struct weft_type_info *info);
int weft_type_pack(const struct weft_type *type, const void *base,
        uint64_t stream_offset, uint64_t bytes, void *packed);
int weft_type_unpack(const struct weft_type *type, void *base,
        uint64_t stream_offset, uint64_t bytes, const void *packed);
int64_t weft_view_file_offset(const struct weft_view *view,
        uint64_t stream_offset);
int64_t weft_view_stream_offset(const struct weft_view *view,
        uint64_t file_offset);
int64_t weft_view_regions(const struct weft_view *view,
        uint64_t stream_offset, uint64_t bytes,
        struct weft_region *regions, size_t capacity);
int weft_view_sendable(const struct weft_view *view,
        uint64_t stream_offset, uint64_t bytes);
```

# DESCRIPTION

As in MPI, a type is a sequence of bytes at displacements, with a lower bound and
an extent by which it is tiled. Unlike in MPI, strides and displacements are
always in bytes, and no padding is ever added. Block lengths count children.

Types are immutable and belong to no client. A type keeps what it needs of its
children, so they may be freed at once. Its memory follows its description,
never its number of regions.

## Constructors

Each stores a new type, to be freed with *weft_type_free*().

*weft_type_bytes*()
	One run of _bytes_.

*weft_type_contiguous*()
	_count_ children, one extent apart.

*weft_type_vector*()
	_count_ blocks of _block_length_ children, _stride_ bytes apart.

*weft_type_indexed*()
	_count_ blocks, each with its own length and displacement.

*weft_type_struct*()
	The same, and each with its own child.

*weft_type_subarray*()
	The part of an array of _sizes_ children that begins at _starts_ and measures
	_subsizes_. In *WEFT_ORDER_C* the last dimension varies fastest, and in
	*WEFT_ORDER_FORTRAN* the first. The extent is the whole array's.

*weft_type_resized*()
	The child's bytes, with another lower bound and extent.

## Using a type

*weft_type_query*() describes one tile.

```
struct weft_type_info {
    uint64_t size;
    int64_t  lower_bound, extent;
    int64_t  true_lower_bound, true_extent;  /* of its bytes */
    uint64_t flags;
    uint64_t reserved[4];
};
```

_flags_ has *WEFT_TYPE_CONTIGUOUS* if the tile is one run, *WEFT_TYPE_ASCENDING*
if each byte lies above the one before it, and *WEFT_TYPE_MONOTONIC* if no run
starts below the one before it.

The bytes of a tiled type, in order, are its stream. *weft_type_pack*() copies
_bytes_ of the stream, from _stream_offset_ on, out of the memory at _base_ and
into _packed_. *weft_type_unpack*() copies them back.

## Views

A view is a type that is tiled without end from an offset in a file.

```
struct weft_view {
    uint64_t displacement;
    const struct weft_type *type;
};
```

*weft_view_file_offset*() returns the file offset of a byte of the stream.
*weft_view_stream_offset*() returns how many bytes of the stream come before the
first one at or past _file_offset_.

*weft_view_regions*() stores the first regions of a range of the stream, up to
_capacity_, with neighbours joined. It returns how many. The sum of their bytes
says where to go on.

*weft_view_sendable*() returns 1 if a range travels as a datatype, or 0 if it
falls back to list I/O.

# RETURN VALUE

0, unless said otherwise above, or a negative errno.

# ERRORS

*E2BIG*
	The type nests too deeply.

*EINVAL*
	A subarray does not lie within its array, or a view's type is empty or
	reaches below offset 0.

*EOVERFLOW*
	A size or an offset passes 63 bits.

# SEE ALSO

*libweft*(3), *weft_read*(3), and _docs/limits.md_ in Weft's source for the
limits.
