/* All operations, and the bodies of those about names, inodes and data. Each other subject has a
 * header beside this one. docs/protocol.md says how they are used. Pure. */
#pragma once

#include "layout/inode.h"
#include "layout/wire/check.h"
#include "layout/wire/copies.h"
#include "layout/wire/load.h"
#include "layout/wire/locking.h"
#include "layout/wire/recalls.h"
#include "layout/wire/sessions.h"
#include "layout/wire/status.h"
#include "layout/wire/steps.h"

#define LIST_REGIONS_MAX 65536
#define LISTING_ENTRIES_MAX 1024
#define BATCH_ITEMS_MAX 4096
#define RELAY_BYTES_MAX (16 * KIB) /* of a request to a copier, or of its answer */
#define RELAYS_MAX 32              /* under way at one daemon */
#define STAGING_TARGET 0           /* whose copier stages out */
#define TIMEOUT_SECONDS_MAX 86400  /* for which a client may go on sending a request again */

/* X(NAME, number, member of struct request, member of union reply); `nothing` is an empty body.
 * A member's codec is request_MEMBER() or reply_MEMBER(). */
#define OPERATIONS(X)                              \
	/* Connections and sessions */             \
	X(HELLO, 1, hello, challenge)              \
	X(PROVE, 2, prove, renewal)                \
	X(RENEW, 3, renew, renewal)                \
	X(LOCATE, 4, locate, address)              \
	X(STATUS, 5, nothing, status)              \
	X(STOP, 6, stop, nothing)                  \
	X(USE, 7, use, use)                        \
	X(RELAY, 8, relay, bytes)                  \
	X(RECALLS, 9, recalls, recalls)            \
	/* Names, at the directory's home */       \
	X(LOOKUP, 10, lookup, node)                \
	X(MAKE, 11, make, node)                    \
	X(LINK, 12, link, node)                    \
	X(REMOVE, 13, remove, node)                \
	X(RENAME, 14, rename, renamed)             \
	X(LIST, 15, list, listing)                 \
	X(RESERVE, 16, reserve, reservation)       \
	X(DELIVER, 17, deliver, delivered)         \
	/* Inodes, at their home */                \
	X(GET_INODE, 20, get_inode, node)          \
	X(SET_INODE, 21, set_inode, node)          \
	X(READ_SYMLINK, 22, nothing, bytes)        \
	X(GET_XATTR, 23, xattr, bytes)             \
	X(SET_XATTR, 24, xattr, node)              \
	X(LIST_XATTRS, 25, nothing, bytes)         \
	X(GET_INODES, 26, batch, bytes)            \
	/* Open files, at their home */            \
	X(OPEN, 30, open, node)                    \
	X(CLOSE, 31, batch, nothing)               \
	X(UPDATE_SIZE, 32, size_update, node)      \
	X(WIDEN, 33, widen, node)                  \
	X(LOCK, 34, lock, locked)                  \
	X(TEST_LOCK, 35, lock, locked)             \
	X(COUNT, 36, count, number)                \
	X(AWAIT_TURN, 37, await_turn, number)      \
	X(FETCH, 38, batch, fetched)               \
	/* Objects, at their target */             \
	X(READ, 40, transfer, nothing)             \
	X(WRITE, 41, transfer, object)             \
	X(SYNC, 42, nothing, object)               \
	X(ALLOCATE, 43, allocate, object)          \
	X(SEEK, 44, seek, number)                  \
	/* Between daemons */                      \
	X(MEASURE, 50, nothing, object)            \
	X(DROP_OBJECTS, 51, batch, nothing)        \
	X(NEW_NUMBER, 52, nothing, number)         \
	X(PREPARE, 53, change, nothing)            \
	X(COMMIT, 54, change, nothing)             \
	X(ABORT, 55, change_id, nothing)           \
	X(INQUIRE, 56, change_id, nothing)         \
	X(CHECK_TICKET, 57, check_ticket, nothing) \
	X(CHECK_LEASE, 58, check_lease, number)    \
	X(LIST_WAITS, 59, nothing, bytes)          \
	X(ROOM, 80, room, room)                    \
	/* Checking and repair */                  \
	X(INSPECT, 60, inspect, inspection)        \
	X(SCAN, 61, scan, page)                    \
	X(REPAIR, 62, repairs, nothing)            \
	X(COMPARE, 63, compare, comparison)        \
	/* Watching */                             \
	X(LOAD, 64, load, load)                    \
	X(FIND_NAMES, 65, find_names, page)        \
	/* Between the copies of a target */       \
	X(PING, 70, news, news)                    \
	X(SHIP, 71, ship, shipped)                 \
	X(FLUSH, 72, flush, nothing)               \
	X(READ_BLOCK, 73, read_block, bytes)

enum operation {
#define X(name, number, request, reply) OP_##name = (number),
	OPERATIONS(X)
#undef X
};

struct get_inode_request {
	uint64_t passes_over_writers; /* 1 if what others hold back need not be delivered first */
};

struct stop_request {
	uint64_t unless_mapped; /* 1 if only a daemon that goes by no map is meant */
};

struct lookup_request {
	char name[NAME_BYTES_MAX + 1];
};

struct make_request {
	char name[NAME_BYTES_MAX + 1]; /* empty for a file that is opened without one */
	uint32_t mode;
	uint32_t uid;
	uint32_t gid;
	uint64_t device;
	struct blob symlink;
	struct layout_policy policy;
	/* 0, or 1 + a target: for a file, one on the client's host; for a directory, its home. */
	uint32_t near_target;
	uint64_t handle; /* under which to open the new file, or 0 */
	uint32_t access;
	uint32_t masked_bits; /* that the umask took from the mode; a default ACL overrules that */
};

static inline void make_request_apply_umask(struct make_request *make, uint32_t umask)
{
	make->masked_bits = make->mode & umask & ACCESSPERMS;
	make->mode &= ~make->masked_bits;
}

struct link_request {
	char name[NAME_BYTES_MAX + 1];
	uint64_t inode;
};

struct remove_request {
	char name[NAME_BYTES_MAX + 1];
	bool directory;
};

enum rename_mode {
	RENAME_MODE_REPLACE = 0,
	RENAME_MODE_KEEP = 1,
	RENAME_MODE_EXCHANGE = 2,
};

struct rename_request {
	char name[NAME_BYTES_MAX + 1];
	uint64_t new_directory;
	char new_name[NAME_BYTES_MAX + 1];
	uint32_t mode;
};

struct renamed_reply {
	struct referent moved;
	struct referent displaced;
};

/* An inode that a request found, made, changed or removed. */
struct node_reply {
	struct referent referent;
	bool has_inode; /* false if it has to be fetched with GET_INODE */
	struct inode inode;
	bool has_directory; /* the directory after a change to it */
	struct inode directory;
	struct lease_reply lease; /* under which a handle was opened */
	uint32_t steady_us; /* for which the directory's attributes stay as they are; or else the
			       inode's */
};

struct reserve_request {
	uint64_t used_up; /* the first number of a reservation that is to be replaced, or 0 */
};

struct reservation_reply {
	struct inode directory; /* with its leases */
	uint64_t first, count;  /* inode numbers */
};

/* A file that a mount has made, under a reserved number, and held back. */
struct deliver_request {
	char name[NAME_BYTES_MAX + 1];
	uint64_t number;
	uint32_t mode;
	uint32_t uid;
	uint32_t gid;
	struct timestamp accessed, modified, changed, born;
	uint64_t handle; /* under which to open it */
	uint32_t access;
	struct blob contents; /* if there are any, the file's first object is on its home */
};

struct list_request {
	uint64_t cookie; /* list what comes after this */
	uint32_t entries_max;
};

struct listed_entry {
	uint64_t cookie;
	char name[NAME_BYTES_MAX + 1];
	struct referent referent;
	bool has_inode;
	struct inode inode;
};

struct listing_reply {
	uint64_t parent;
	struct blob entries; /* of struct listed_entry */
	bool complete;
};

/* What a client knows of a file that it writes. */
struct size_update {
	bool wrote; /* since its last update; if not, only the size counts */
	uint64_t epoch;
	uint64_t size;
	struct timestamp modified;
	bool knows_allocation;
	uint64_t allocated_bytes;
	bool durable;
	uint64_t append_owner; /* if not 0, this owner's turn to append is over */
	uint64_t will_write;   /* an enum held_writes, if more follow */
};

/* What a client would hold back. */
enum held_writes {
	HOLDS_WRITES = 1,
	HOLDS_APPENDS = 2, /* and writes */
};

enum inode_field {
	FIELD_MODE = 1,
	FIELD_UID = 2,
	FIELD_GID = 4,
	FIELD_ACCESSED = 8,
	FIELD_MODIFIED = 16,
	FIELD_SIZE = 32,
	FIELD_LAYOUT = 64,
	FIELD_LOCAL = 128,
	FIELD_SPREAD = 256, /* alone */
};

struct set_inode_request {
	uint32_t fields;
	uint32_t mode;
	uint32_t uid;
	uint32_t gid;
	struct timestamp accessed;
	struct timestamp modified;
	uint64_t size;
	struct layout_policy policy;
	struct size_update size_update; /* is taken first, if it says that the client wrote */
};

/* Sets the mode, the owners and the times that it asks for, as a change at this time. */
void set_inode_request_apply(const struct set_inode_request *set, struct inode *inode,
			     struct timestamp time);

enum xattr_mode {
	XATTR_MODE_SET = 0,
	XATTR_MODE_CREATE = 1,
	XATTR_MODE_REPLACE = 2,
	XATTR_MODE_REMOVE = 3,
};

struct xattr_request {
	char name[NAME_BYTES_MAX + 1];
	struct blob value;
	uint32_t mode;
	bool clears_set_gid; /* if it sets an access ACL: the caller is not in the file's group */
};

struct open_request {
	uint64_t handle; /* chosen by the client */
	uint32_t access;
	bool reclaim;
	/* If not 0, a directory of this target in which name must still lead to the file. */
	uint64_t directory;
	char name[NAME_BYTES_MAX + 1];
};

/* Unsigned integers: handles to close; inodes to get; a handle and an inode for each file to fetch;
 * or the first number and the count of each range of inodes whose objects are to go. */
struct batch_request {
	struct blob numbers;
};

/* Added to a handle in a CLOSE: it may have written more than it could publish. */
#define HANDLE_UNPUBLISHED ((uint64_t)1 << 63)

#define FETCH_FILES_MAX 64
#define FETCH_BYTES_MAX (768 * KIB) /* of contents, in one reply */

struct fetched_file {
	bool is_open; /* if not, the rest is missing */
	struct inode inode;
	bool has_contents;
	struct blob contents;
};

struct fetched_reply {
	struct lease_reply lease;
	struct blob files; /* of struct fetched_file, as they were asked for */
};

struct widen_request {
	uint32_t object_bound;
};

struct count_request {
	uint64_t key;
	bool add;
	int64_t value;
};

enum transfer_kind {
	TRANSFER_CONTIGUOUS = 0,
	TRANSFER_LIST = 1,
	TRANSFER_DATATYPE = 2,
};

struct transfer_request {
	uint64_t epoch;
	uint32_t kind;
	uint64_t offset; /* in the object, or for a datatype in its stream */
	uint64_t bytes;
	struct blob description;  /* a list's regions, or a datatype's pattern */
	struct striping striping; /* with `object`: for a datatype, and for a write to remember */
	uint32_t object;
	uint64_t session; /* of a write: at the file's home, under which the file is open */
};

/* A region of a list request. */
struct extent {
	uint64_t object_offset;
	uint64_t bytes;
};

struct allocate_request {
	uint64_t epoch;
	struct extent extent;
	bool punch;
	uint64_t length; /* that the object may be given without making the file longer */
};

struct seek_request {
	uint64_t object_offset;
	bool hole;
};

struct object_reply {
	uint64_t verifier; /* changes when writes that were not synced may have been lost */
	uint64_t length;
	uint64_t allocated_bytes;
};

struct delivered_reply {
	struct node_reply node; /* first, so that it is the reply's `node` too */
	struct object_reply object;
	int64_t write_error; /* the file is made, but its contents are not all there */
};

/* An object's offsets end below this, so SEEK can answer "no more data" with it. */
#define SEEK_NO_DATA INT64_MAX

struct request {
	uint32_t operation;
	uint64_t inode; /* the file or directory that it is about, if any */
	union {
		struct hello_request hello;
		struct prove_request prove;
		struct renew_request renew;
		struct locate_request locate;
		struct stop_request stop;
		struct use_request use;
		struct recalls_request recalls;
		struct get_inode_request get_inode;
		struct blob relay;
		struct lookup_request lookup;
		struct make_request make;
		struct link_request link;
		struct remove_request remove;
		struct rename_request rename;
		struct list_request list;
		struct reserve_request reserve;
		struct deliver_request deliver;
		struct set_inode_request set_inode;
		struct xattr_request xattr;
		struct open_request open;
		struct batch_request batch;
		struct size_update size_update;
		struct widen_request widen;
		struct lock_request lock;
		struct await_turn_request await_turn;
		struct count_request count;
		struct transfer_request transfer;
		struct allocate_request allocate;
		struct seek_request seek;
		struct change_request *change; /* large, so it lives apart */
		uint64_t change_id;
		struct grant check_ticket;
		struct check_lease_request check_lease;
		struct inspect_request inspect;
		struct scan_request scan;
		struct blob repairs;
		struct compare_request compare;
		struct load_request load;
		struct find_names_request find_names;
		struct room_news room;
		struct copy_news news;
		struct ship_request ship;
		struct flush_request flush;
		struct read_block_request read_block;
		char nothing;
	};
};

union reply {
	struct challenge_reply challenge;
	struct lease_reply lease;
	struct renewal_reply renewal;
	struct address address;
	struct store_use use;
	struct recalls_reply recalls;
	struct target_status *status; /* large, so it lives apart */
	struct node_reply node;
	struct renamed_reply renamed;
	struct listing_reply listing;
	struct reservation_reply reservation;
	struct delivered_reply delivered;
	struct fetched_reply fetched;
	struct blob bytes;
	struct locked_reply locked;
	struct object_reply object;
	struct inspection inspection;
	struct page_reply page;
	struct comparison_reply comparison;
	struct load_reply load;
	struct room_news room;
	struct copy_news news;
	struct shipped_reply shipped;
	int64_t number;
	char nothing;
};

/* The operation's name, or NULL if there is no such operation. */
const char *operation_name(uint32_t operation);

/* Whether it changes what is stored or locked, and so takes effect only under the client's lease.
 */
bool operation_is_fenced(uint32_t operation);

/* Whether a decoded reply points into its body. */
bool operation_returns_blob(uint32_t operation);

/* The operation must be set first, even to decode, and so must any part that lives apart. A reply
 * has a body only if its status is 0. */
void codec_request(struct codec *codec, struct request *request);
void codec_reply(struct codec *codec, uint32_t operation, union reply *reply);

void codec_optional_inode(struct codec *codec, bool *present, struct inode *inode);
void codec_listed_entry(struct codec *codec, struct listed_entry *entry);
void codec_fetched_file(struct codec *codec, struct fetched_file *file);
void codec_extent(struct codec *codec, struct extent *extent);
