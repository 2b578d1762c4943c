/* libweft: the native interface to a Weft file system. libweft(3) is its manual.
 *
 * Functions return 0 or a count on success, and a negative errno on failure; weft_explain() puts
 * a failure into words. Any thread may call any function on any object, except that nothing may
 * use an object once a call has begun to close it. Objects do not survive fork().
 *
 * Fields named `reserved` let a struct grow. Zero them in what you pass in. */
#ifndef WEFT_H
#define WEFT_H

#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEFT_API __attribute__((visibility("default")))

#define WEFT_NAME_MAX 255
#define WEFT_PATH_MAX 4096
#define WEFT_TARGETS_MAX 1024

struct weft;         /* a client of one store */
struct weft_file;    /* an open file */
struct weft_dir;     /* a listing under way */
struct weft_type;    /* an immutable datatype */
struct weft_request; /* a nonblocking transfer */

/* ---- Clients ---- */

struct weft_options {
	uint32_t timeout_ms; /* for a daemon that is away; 0 means $WEFT_TIMEOUT seconds, or 60 */
	uint32_t flags;      /* none yet */
	/* If set, told on any thread when a daemon goes away or returns, or a lease is lost. */
	void (*log)(void *context, const char *message);
	void *log_context;
	uint64_t reserved[8];
};

WEFT_API const char *weft_version(void);

/* Words for the error that this thread's last call returned. Valid until its next call. */
WEFT_API const char *weft_explain(int error);

/* Becomes a client of the store at this path, or of the one mounted there; NULL means
 * $WEFT_STORE. Needs the store's key, whose holder is subject to no permission checks.
 * Daemons are contacted when they are first needed. options may be NULL. */
WEFT_API int weft_connect(const char *store, const struct weft_options *options,
			  struct weft **client);

/* Close the client's files and listings first. */
WEFT_API void weft_disconnect(struct weft *client);

/* ---- Names and attributes ----
 * Paths start at the file system's root, with or without a leading slash. Symbolic links are
 * followed inside the file system; one with an absolute target fails with -EXDEV. */

#define WEFT_LAYOUT_LOCAL 1u /* each new file gets one target, on its creator's host */

struct weft_layout {
	uint64_t stripe_size;  /* bytes in a strip: a multiple of 4 KiB up to 1 GiB; 0 inherits */
	uint32_t stripe_count; /* targets a file spans; 0 inherits; too many means all */
	uint32_t flags;
	uint64_t reserved[4];
};

struct weft_time {
	int64_t seconds;
	uint32_t nanoseconds;
	uint32_t reserved;
};

struct weft_stat {
	uint64_t inode;
	uint64_t size;
	uint64_t allocated_bytes;
	uint64_t device; /* of a device node */
	uint32_t mode;   /* type and permissions, as in stat(2) */
	uint32_t links;
	uint32_t uid;
	uint32_t gid;
	struct weft_time accessed;
	struct weft_time modified;
	struct weft_time changed;
	struct weft_layout layout; /* a file's own, or what a directory passes on */
	uint64_t reserved[8];
};

struct weft_entry {
	char name[WEFT_NAME_MAX + 1];
	struct weft_stat stat;
};

#define WEFT_NOFOLLOW 1u /* act on a final symbolic link itself */

/* The fields that weft_set_stat() takes. */
#define WEFT_SET_MODE 1u
#define WEFT_SET_UID 2u
#define WEFT_SET_GID 4u
#define WEFT_SET_ACCESSED 8u
#define WEFT_SET_MODIFIED 16u
#define WEFT_SET_SIZE 32u
#define WEFT_SET_LAYOUT 64u /* on a directory, or a file that has never held data */

#define WEFT_RENAME_NOREPLACE 1u
#define WEFT_RENAME_EXCHANGE 2u

WEFT_API int weft_stat(struct weft *client, const char *path, unsigned flags,
		       struct weft_stat *stat);
WEFT_API int weft_set_stat(struct weft *client, const char *path, unsigned flags, unsigned fields,
			   const struct weft_stat *values);
WEFT_API int weft_truncate(struct weft *client, const char *path, uint64_t size);

/* Added to the mode of a new file or directory: apply the process's umask, as open(2) does. */
#define WEFT_APPLY_UMASK 65536u

/* Without that, no umask is applied. A directory's default ACL limits modes either way. */
WEFT_API int weft_mkdir(struct weft *client, const char *path, uint32_t mode);
WEFT_API int weft_mknod(struct weft *client, const char *path, uint32_t mode, uint64_t device);
WEFT_API int weft_symlink(struct weft *client, const char *destination, const char *path);
WEFT_API int weft_link(struct weft *client, const char *existing, const char *path);
WEFT_API int weft_rename(struct weft *client, const char *from, const char *to, unsigned flags);
WEFT_API int weft_unlink(struct weft *client, const char *path);
WEFT_API int weft_rmdir(struct weft *client, const char *path);

/* Stores a terminated string and returns its length, or -ERANGE if it does not fit. */
WEFT_API int weft_readlink(struct weft *client, const char *path, char *buffer, size_t capacity);

/* weft_readdir() returns 1 with an entry, or 0 at the end. "." and ".." are left out. */
WEFT_API int weft_opendir(struct weft *client, const char *path, struct weft_dir **dir);
WEFT_API int weft_readdir(struct weft_dir *dir, struct weft_entry *entry);
WEFT_API void weft_closedir(struct weft_dir *dir);

/* ---- Files ---- */

/* flags: an access mode, with any of O_CREAT, O_EXCL, O_TRUNC and O_NOFOLLOW. mode and layout
 * (which may be NULL) apply if the file is created. */
WEFT_API int weft_open(struct weft *client, const char *path, int flags, uint32_t mode,
		       const struct weft_layout *layout, struct weft_file **file);

/* Waits for the file's nonblocking transfers, publishes its size and drops its locks. Frees the
 * file even when it fails. */
WEFT_API int weft_close(struct weft_file *file);

/* Asks the daemons, so the size covers every finished write of every client. */
WEFT_API int weft_fstat(struct weft_file *file, struct weft_stat *stat);
WEFT_API int weft_ftruncate(struct weft_file *file, uint64_t size);

/* Waits until the file's data, size and name are on the disks. */
WEFT_API int weft_fsync(struct weft_file *file);

#define WEFT_ALLOCATE_KEEP_SIZE 1u
#define WEFT_ALLOCATE_PUNCH 2u /* make the range a hole; the size stays */
WEFT_API int weft_allocate(struct weft_file *file, unsigned flags, uint64_t offset, uint64_t bytes);

/* The first byte of data, or of a hole, at or after offset; -ENXIO if there is none. */
WEFT_API int64_t weft_next_data(struct weft_file *file, uint64_t offset);
WEFT_API int64_t weft_next_hole(struct weft_file *file, uint64_t offset);

/* Stores up to capacity of the file's targets, in strip order, and returns how many it has. */
WEFT_API int weft_file_targets(struct weft_file *file, uint32_t *targets, size_t capacity);

enum weft_lock_mode {
	WEFT_UNLOCK = 0,
	WEFT_LOCK_SHARED = 1,
	WEFT_LOCK_EXCLUSIVE = 2,
};

#define WEFT_LOCK_WAIT 1u  /* wait instead of failing with -EAGAIN; a signal gives -EINTR */
#define WEFT_LOCK_FLOCK 2u /* contend with flock(2), on the whole file, not with fcntl(2) */

/* Locks belong to the weft_file. bytes == 0 means to the end of any file. */
WEFT_API int weft_lock(struct weft_file *file, enum weft_lock_mode mode, unsigned flags,
		       uint64_t offset, uint64_t bytes);

/* A file has a counter for every key, shared by all clients and 0 until it is changed. Each call
 * takes effect exactly once. Set a counter back to 0 to free it. previous may be NULL. */
WEFT_API int weft_counter_add(struct weft_file *file, uint64_t key, int64_t amount,
			      int64_t *previous);
WEFT_API int weft_counter_set(struct weft_file *file, uint64_t key, int64_t value);

/* ---- Tickets ----
 * A ticket lets any process open one file without the store's key, with the rights of the
 * descriptor that it came from, for as long as that stays open. It is plain bytes, and a secret. */

struct weft_ticket {
	unsigned char bytes[4096];
};

/* Returns -ENOTTY if fd is not a regular file on a Weft mount. */
WEFT_API int weft_ticket_from_fd(int fd, struct weft_ticket *ticket);
WEFT_API int weft_ticket_from_file(struct weft_file *file, struct weft_ticket *ticket);

/* The file has a client of its own, which weft_close() ends. options may be NULL. */
WEFT_API int weft_open_ticket(const struct weft_ticket *ticket, const struct weft_options *options,
			      struct weft_file **file);

/* ---- Datatypes ----
 * As in MPI, a type is a sequence of bytes at displacements, with a lower bound and an extent by
 * which it is tiled. Strides and displacements are in bytes; block lengths count children. No
 * padding is ever added. A type keeps what it needs of its children, so they may be freed at once.
 * Constructors fail with -EOVERFLOW past 63 bits, and -E2BIG past 64 levels of nesting. */

enum weft_order {
	WEFT_ORDER_C = 0,
	WEFT_ORDER_FORTRAN = 1,
};

WEFT_API int weft_type_bytes(uint64_t bytes, struct weft_type **type);
WEFT_API int weft_type_contiguous(uint64_t count, const struct weft_type *child,
				  struct weft_type **type);
WEFT_API int weft_type_vector(uint64_t count, uint64_t block_length, int64_t stride,
			      const struct weft_type *child, struct weft_type **type);
WEFT_API int weft_type_indexed(size_t count, const uint64_t *block_lengths,
			       const int64_t *displacements, const struct weft_type *child,
			       struct weft_type **type);
WEFT_API int weft_type_struct(size_t count, const uint64_t *block_lengths,
			      const int64_t *displacements, const struct weft_type *const *children,
			      struct weft_type **type);
WEFT_API int weft_type_subarray(size_t dimensions, const uint64_t *sizes, const uint64_t *subsizes,
				const uint64_t *starts, enum weft_order order,
				const struct weft_type *child, struct weft_type **type);
WEFT_API int weft_type_resized(const struct weft_type *child, int64_t lower_bound, int64_t extent,
			       struct weft_type **type);
WEFT_API void weft_type_free(struct weft_type *type);

#define WEFT_TYPE_CONTIGUOUS 1u /* one tile is one run of bytes */
#define WEFT_TYPE_ASCENDING 2u  /* within a tile, each byte lies above the one before it */
#define WEFT_TYPE_MONOTONIC 4u  /* within a tile, no run starts below the one before it */

struct weft_type_info {
	uint64_t size; /* bytes in one tile */
	int64_t lower_bound;
	int64_t extent;
	int64_t true_lower_bound; /* the lowest byte's displacement */
	int64_t true_extent;
	uint64_t flags;
	uint64_t reserved[4];
};

WEFT_API void weft_type_query(const struct weft_type *type, struct weft_type_info *info);

/* Copy bytes [stream_offset, stream_offset + bytes) of the type, tiled from base, to or from a
 * packed buffer. */
WEFT_API int weft_type_pack(const struct weft_type *type, const void *base, uint64_t stream_offset,
			    uint64_t bytes, void *packed);
WEFT_API int weft_type_unpack(const struct weft_type *type, void *base, uint64_t stream_offset,
			      uint64_t bytes, const void *packed);

/* A file type, tiled without end from a file offset. Its bytes, in order, are the view's stream. */
struct weft_view {
	uint64_t displacement;
	const struct weft_type *type;
};

struct weft_region {
	uint64_t offset;
	uint64_t bytes;
};

/* The file offset of a byte of the stream. */
WEFT_API int64_t weft_view_file_offset(const struct weft_view *view, uint64_t stream_offset);

/* How many bytes of the stream come before the first one at or past file_offset. */
WEFT_API int64_t weft_view_stream_offset(const struct weft_view *view, uint64_t file_offset);

/* Stores the first regions of a range of the stream, up to capacity, with neighbours joined.
 * Returns how many; the sum of their bytes says where to go on. */
WEFT_API int64_t weft_view_regions(const struct weft_view *view, uint64_t stream_offset,
				   uint64_t bytes, struct weft_region *regions, size_t capacity);

/* Returns 1 if this range travels as a datatype, or 0 if it falls back to list I/O because the
 * type overlaps, descends or takes more than 1 MiB to describe. */
WEFT_API int weft_view_sendable(const struct weft_view *view, uint64_t stream_offset,
				uint64_t bytes);

/* ---- Reading and writing ----
 * Each call works on all its targets at once and returns the number of bytes moved. A write has
 * reached the daemons when it returns. A read gives zeros for holes, and stops at the first byte
 * that lies past the end of the file, leaving the rest of the memory untouched. */

WEFT_API int64_t weft_read(struct weft_file *file, void *buffer, uint64_t bytes, uint64_t offset);
WEFT_API int64_t weft_write(struct weft_file *file, const void *buffer, uint64_t bytes,
			    uint64_t offset);

/* List I/O. Both lists must hold the same number of bytes, and may be in any order. Where a write's
 * regions overlap, the later one wins. */
WEFT_API int64_t weft_read_list(struct weft_file *file, const struct iovec *memory,
				size_t memory_count, const struct weft_region *regions,
				size_t region_count);
WEFT_API int64_t weft_write_list(struct weft_file *file, const struct iovec *memory,
				 size_t memory_count, const struct weft_region *regions,
				 size_t region_count);

/* Datatype I/O: count tiles of memory_type at buffer, against the view's stream from
 * stream_offset. A NULL memory_type stands for single bytes. */
WEFT_API int64_t weft_read_typed(struct weft_file *file, void *buffer, uint64_t count,
				 const struct weft_type *memory_type, const struct weft_view *view,
				 uint64_t stream_offset);
WEFT_API int64_t weft_write_typed(struct weft_file *file, const void *buffer, uint64_t count,
				  const struct weft_type *memory_type, const struct weft_view *view,
				  uint64_t stream_offset);

/* How many read and write requests this thread has sent so far, counting each target's. */
WEFT_API uint64_t weft_requests_sent(void);

/* The nonblocking forms run on the library's threads, in no particular order. Only the data must
 * stay in place meanwhile: lists, views and types may be freed at once. */

WEFT_API int weft_start_read(struct weft_file *file, void *buffer, uint64_t bytes, uint64_t offset,
			     struct weft_request **request);
WEFT_API int weft_start_write(struct weft_file *file, const void *buffer, uint64_t bytes,
			      uint64_t offset, struct weft_request **request);
WEFT_API int weft_start_read_list(struct weft_file *file, const struct iovec *memory,
				  size_t memory_count, const struct weft_region *regions,
				  size_t region_count, struct weft_request **request);
WEFT_API int weft_start_write_list(struct weft_file *file, const struct iovec *memory,
				   size_t memory_count, const struct weft_region *regions,
				   size_t region_count, struct weft_request **request);
WEFT_API int weft_start_read_typed(struct weft_file *file, void *buffer, uint64_t count,
				   const struct weft_type *memory_type,
				   const struct weft_view *view, uint64_t stream_offset,
				   struct weft_request **request);
WEFT_API int weft_start_write_typed(struct weft_file *file, const void *buffer, uint64_t count,
				    const struct weft_type *memory_type,
				    const struct weft_view *view, uint64_t stream_offset,
				    struct weft_request **request);

/* Returns 1 if the transfer is over, or 0. The request must still be waited for. */
WEFT_API int weft_test(struct weft_request *request);

/* Frees the request and returns what the blocking form would have. */
WEFT_API int64_t weft_wait(struct weft_request *request);

#ifdef __cplusplus
}
#endif

#endif
