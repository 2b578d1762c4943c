/* The fields of the messages about names, inodes and data, in order, and the table of all. */
#include "layout/wire/messages.h"

#include "layout/wire/frame.h"

static void codec_nothing(struct codec *codec, const char *nothing)
{
	(void)codec;
	(void)nothing;
}

void codec_optional_inode(struct codec *codec, bool *present, struct inode *inode)
{
	codec_bool(codec, present);
	if (*present)
		codec_inode(codec, inode);
}

void codec_listed_entry(struct codec *codec, struct listed_entry *entry)
{
	codec_u64(codec, &entry->cookie);
	codec_name(codec, entry->name);
	codec_referent(codec, &entry->referent);
	codec_optional_inode(codec, &entry->has_inode, &entry->inode);
}

void codec_fetched_file(struct codec *codec, struct fetched_file *file)
{
	codec_optional_inode(codec, &file->is_open, &file->inode);
	codec_bool(codec, &file->has_contents);
	if (!file->has_contents)
		return;
	codec_blob(codec, &file->contents);
	codec_require(codec, file->is_open && file->contents.bytes == file->inode.size);
}

void codec_extent(struct codec *codec, struct extent *extent)
{
	codec_u64(codec, &extent->object_offset);
	codec_u64(codec, &extent->bytes);
	codec_require(codec, range_fits(extent->object_offset, extent->bytes));
}

void set_inode_request_apply(const struct set_inode_request *set, struct inode *inode,
			     struct timestamp time)
{
	if (set->fields & FIELD_MODE)
		inode->mode = (inode->mode & S_IFMT) | (set->mode & ALLPERMS);
	if (set->fields & FIELD_UID)
		inode->uid = set->uid;
	if (set->fields & FIELD_GID)
		inode->gid = set->gid;
	if (set->fields & FIELD_ACCESSED)
		inode->accessed = set->accessed;
	if (set->fields & FIELD_MODIFIED)
		inode->modified = set->modified;
	inode_touch(inode, time);
}

/* ---- Requests ---- */

#define request_nothing codec_nothing
#define request_change_id codec_u64
#define request_check_ticket codec_grant
#define request_repairs codec_blob
#define request_relay codec_blob

static void request_get_inode(struct codec *codec, struct get_inode_request *get)
{
	codec_tail_u64(codec, &get->passes_over_writers);
}

static void request_stop(struct codec *codec, struct stop_request *stop)
{
	codec_tail_u64(codec, &stop->unless_mapped);
}

static void request_lookup(struct codec *codec, struct lookup_request *lookup)
{
	codec_name(codec, lookup->name);
}

static void request_make(struct codec *codec, struct make_request *make)
{
	codec_string(codec, make->name, sizeof(make->name));
	codec_u32(codec, &make->mode);
	codec_u32(codec, &make->uid);
	codec_u32(codec, &make->gid);
	codec_u64(codec, &make->device);
	codec_blob(codec, &make->symlink);
	codec_require(codec, make->symlink.bytes <= SYMLINK_BYTES_MAX);
	codec_policy(codec, &make->policy);
	codec_u32(codec, &make->near_target);
	codec_u64(codec, &make->handle);
	codec_u32(codec, &make->access);
	codec_require(codec, make->name[0] ? name_valid(make->name) : make->handle != 0);
	if (codec_has_tail(codec, make->masked_bits != 0))
		codec_u32(codec, &make->masked_bits);
	codec_require(codec, make->masked_bits <= ACCESSPERMS);
}

static void request_link(struct codec *codec, struct link_request *link)
{
	codec_name(codec, link->name);
	codec_u64(codec, &link->inode);
}

static void request_remove(struct codec *codec, struct remove_request *remove)
{
	codec_name(codec, remove->name);
	codec_bool(codec, &remove->directory);
}

static void request_rename(struct codec *codec, struct rename_request *rename)
{
	codec_name(codec, rename->name);
	codec_u64(codec, &rename->new_directory);
	codec_name(codec, rename->new_name);
	codec_u32(codec, &rename->mode);
	codec_require(codec, rename->mode <= RENAME_MODE_EXCHANGE);
}

static void request_list(struct codec *codec, struct list_request *list)
{
	codec_u64(codec, &list->cookie);
	codec_u32(codec, &list->entries_max);
	codec_require(codec, list->cookie <= INT64_MAX && list->entries_max <= LISTING_ENTRIES_MAX);
}

static void request_reserve(struct codec *codec, struct reserve_request *reserve)
{
	codec_u64(codec, &reserve->used_up);
}

static void request_deliver(struct codec *codec, struct deliver_request *deliver)
{
	codec_name(codec, deliver->name);
	codec_u64(codec, &deliver->number);
	codec_u32(codec, &deliver->mode);
	codec_u32(codec, &deliver->uid);
	codec_u32(codec, &deliver->gid);
	codec_timestamp(codec, &deliver->accessed);
	codec_timestamp(codec, &deliver->modified);
	codec_timestamp(codec, &deliver->changed);
	codec_timestamp(codec, &deliver->born);
	codec_u64(codec, &deliver->handle);
	codec_u32(codec, &deliver->access);
	codec_blob(codec, &deliver->contents);
	codec_require(codec, (deliver->mode & ~(uint32_t)ALLPERMS) == S_IFREG && deliver->handle &&
				     deliver->contents.bytes <= SMALL_FILE_BYTES_MAX);
}

static void request_size_update(struct codec *codec, struct size_update *size_update)
{
	codec_bool(codec, &size_update->wrote);
	codec_u64(codec, &size_update->epoch);
	codec_u64(codec, &size_update->size);
	codec_require(codec, size_update->size <= FILE_BYTES_MAX);
	codec_timestamp(codec, &size_update->modified);
	codec_bool(codec, &size_update->knows_allocation);
	codec_u64(codec, &size_update->allocated_bytes);
	codec_bool(codec, &size_update->durable);
	codec_u64(codec, &size_update->append_owner);
	codec_tail_u64(codec, &size_update->will_write);
}

static void request_set_inode(struct codec *codec, struct set_inode_request *set)
{
	codec_u32(codec, &set->fields);
	codec_u32(codec, &set->mode);
	codec_u32(codec, &set->uid);
	codec_u32(codec, &set->gid);
	codec_timestamp(codec, &set->accessed);
	codec_timestamp(codec, &set->modified);
	codec_u64(codec, &set->size);
	codec_require(codec, set->size <= FILE_BYTES_MAX);
	codec_policy(codec, &set->policy);
	if (codec_has_tail(codec, set->size_update.wrote))
		request_size_update(codec, &set->size_update);
}

static void request_xattr(struct codec *codec, struct xattr_request *xattr)
{
	codec_string(codec, xattr->name, sizeof(xattr->name));
	codec_blob(codec, &xattr->value);
	codec_u32(codec, &xattr->mode);
	codec_require(codec, xattr->name[0] && xattr->value.bytes <= XATTR_VALUE_BYTES_MAX &&
				     xattr->mode <= XATTR_MODE_REMOVE);
	if (codec_has_tail(codec, xattr->clears_set_gid))
		codec_bool(codec, &xattr->clears_set_gid);
}

static void request_open(struct codec *codec, struct open_request *open)
{
	codec_u64(codec, &open->handle);
	codec_u32(codec, &open->access);
	codec_bool(codec, &open->reclaim);
	codec_u64(codec, &open->directory);
	if (open->directory)
		codec_name(codec, open->name);
}

static void request_batch(struct codec *codec, struct batch_request *batch)
{
	codec_blob(codec, &batch->numbers);
}

static void request_widen(struct codec *codec, struct widen_request *widen)
{
	codec_u32(codec, &widen->object_bound);
}

static void request_count(struct codec *codec, struct count_request *count)
{
	codec_u64(codec, &count->key);
	codec_bool(codec, &count->add);
	codec_i64(codec, &count->value);
}

static void request_transfer(struct codec *codec, struct transfer_request *transfer)
{
	codec_u64(codec, &transfer->epoch);
	codec_u32(codec, &transfer->kind);
	codec_u64(codec, &transfer->offset);
	codec_u64(codec, &transfer->bytes);
	codec_require(codec, transfer->kind <= TRANSFER_DATATYPE &&
				     range_fits(transfer->offset, transfer->bytes));
	if (transfer->kind != TRANSFER_CONTIGUOUS)
		codec_blob(codec, &transfer->description);
	if (transfer->kind == TRANSFER_DATATYPE)
		codec_striping(codec, &transfer->striping);
	else
		codec_optional_striping(codec, &transfer->striping);
	if (transfer->striping.kind) {
		codec_u32(codec, &transfer->object);
		codec_require(codec, transfer->object < transfer->striping.object_count);
	}
	codec_tail_u64(codec, &transfer->session);
}

static void request_allocate(struct codec *codec, struct allocate_request *allocate)
{
	codec_u64(codec, &allocate->epoch);
	codec_extent(codec, &allocate->extent);
	codec_bool(codec, &allocate->punch);
	codec_tail_u64(codec, &allocate->length);
	codec_require(codec, allocate->length <= FILE_BYTES_MAX);
}

static void request_seek(struct codec *codec, struct seek_request *seek)
{
	codec_u64(codec, &seek->object_offset);
	codec_require(codec, seek->object_offset <= FILE_BYTES_MAX);
	codec_bool(codec, &seek->hole);
}

/* ---- Replies ---- */

#define reply_nothing codec_nothing
#define reply_address codec_address
#define reply_bytes codec_blob
#define reply_number codec_i64
#define reply_inspection codec_inspection
#define reply_status codec_target_status
#define reply_room request_room
#define reply_news request_news

static void reply_node(struct codec *codec, struct node_reply *node)
{
	codec_referent(codec, &node->referent);
	codec_optional_inode(codec, &node->has_inode, &node->inode);
	codec_optional_inode(codec, &node->has_directory, &node->directory);
	codec_lease(codec, &node->lease);
	if (!codec_has_tail(codec, node->steady_us > 0))
		return;
	/* Two fields are retired. A daemon of release 1.0 ends the reply after them. */
	codec_u64(codec, &(uint64_t){0});
	codec_u64(codec, &(uint64_t){0});
	if (codec_has_tail(codec, true))
		codec_u32(codec, &node->steady_us);
}

static void reply_renamed(struct codec *codec, struct renamed_reply *renamed)
{
	codec_referent(codec, &renamed->moved);
	codec_referent(codec, &renamed->displaced);
}

static void reply_listing(struct codec *codec, struct listing_reply *listing)
{
	codec_u64(codec, &listing->parent);
	codec_blob(codec, &listing->entries);
	codec_bool(codec, &listing->complete);
}

static void reply_object(struct codec *codec, struct object_reply *object)
{
	codec_u64(codec, &object->verifier);
	codec_u64(codec, &object->length);
	codec_u64(codec, &object->allocated_bytes);
	codec_require(codec, object->length <= FILE_BYTES_MAX);
}

static void reply_reservation(struct codec *codec, struct reservation_reply *reservation)
{
	codec_inode(codec, &reservation->directory);
	codec_u64(codec, &reservation->first);
	codec_u64(codec, &reservation->count);
}

static void reply_delivered(struct codec *codec, struct delivered_reply *delivered)
{
	reply_object(codec, &delivered->object);
	codec_i64(codec, &delivered->write_error);
	codec_require(codec, delivered->write_error <= 0 && delivered->write_error >= -ERRNO_MAX);
	reply_node(codec, &delivered->node);
}

static void reply_fetched(struct codec *codec, struct fetched_reply *fetched)
{
	codec_lease(codec, &fetched->lease);
	codec_blob(codec, &fetched->files);
}

/* ---- The table ---- */

const char *operation_name(uint32_t operation)
{
	switch (operation) {
#define X(name, number, request_member, reply_member) \
	case OP_##name:                               \
		return #name;
		OPERATIONS(X)
#undef X
	default:
		return NULL;
	}
}

bool operation_is_fenced(uint32_t operation)
{
	switch (operation) {
	case OP_MAKE:
	case OP_DELIVER:
	case OP_LINK:
	case OP_REMOVE:
	case OP_RENAME:
	case OP_SET_INODE:
	case OP_SET_XATTR:
	case OP_UPDATE_SIZE:
	case OP_WIDEN:
	case OP_LOCK:
	case OP_COUNT:
	case OP_WRITE:
	case OP_ALLOCATE:
		return true;
	default:
		return false;
	}
}

bool operation_returns_blob(uint32_t operation)
{
	switch (operation) {
#define X(name, number, request_member, reply_member)                            \
	case OP_##name:                                                          \
		return _Generic(((union reply *)NULL)->reply_member, struct blob \
				: true, struct listing_reply                     \
				: true, struct recalls_reply                     \
				: true, struct fetched_reply                     \
				: true, struct page_reply                        \
				: true, struct load_reply                        \
				: true, default                                  \
				: false);
		OPERATIONS(X) /* NOLINT(bugprone-branch-clone): most say the same */
#undef X
	default:
		return false;
	}
}

void codec_request(struct codec *codec, struct request *request)
{
	codec_u64(codec, &request->inode);
	switch (request->operation) {
#define X(name, number, request_member, reply_member)                      \
	case OP_##name:                                                    \
		request_##request_member(codec, &request->request_member); \
		break;
		OPERATIONS(X) /* NOLINT(bugprone-branch-clone): operations share bodies */
#undef X
	default:
		codec_require(codec, false);
	}
}

void codec_reply(struct codec *codec, uint32_t operation, union reply *reply)
{
	switch (operation) {
#define X(name, number, request_member, reply_member)              \
	case OP_##name:                                            \
		reply_##reply_member(codec, &reply->reply_member); \
		break;
		OPERATIONS(X) /* NOLINT(bugprone-branch-clone): operations share bodies */
#undef X
	default:
		codec_require(codec, false);
	}
}
