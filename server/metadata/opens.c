/* Handles and open files. */
#include "server/metadata/opens.h"

#include "common/base/clock.h"
#include "server/db/db.h"
#include "server/metadata/entries.h"
#include "server/metadata/holds.h"
#include "server/metadata/inodes.h"
#include "server/metadata/reaper.h"
#include "server/metadata/sizes.h"

#define HANDLES_MAX MIB

/* One client that has one file open. */
struct opener {
	struct opener_key {
		const struct open_file *file;
		const struct session *session;
	} key;
	struct handle_counts handles;
	UT_hash_handle hh;
};

struct handle {
	uint64_t id;
	uint32_t access;
	struct open_file *file;
	UT_hash_handle hh; /* in the session */
};

static struct open_file *open_files;
static struct opener *openers;
static size_t handle_count;

struct open_file *open_file_find(uint64_t inode)
{
	struct open_file *file;

	HASH_FIND(hh, open_files, &inode, sizeof(inode), file);
	return file;
}

static struct opener *find_opener(const struct open_file *file, const struct session *session)
{
	struct opener_key key = {file, session};
	struct opener *opener;

	HASH_FIND(hh, openers, &key, sizeof(key), opener);
	return opener;
}

bool open_file_has_client(const struct open_file *file, const struct session *session)
{
	return find_opener(file, session) != NULL;
}

struct handle_counts open_file_handles_of_others(const struct open_file *file,
						 const struct session *session)
{
	const struct opener *opener = find_opener(file, session);
	struct handle_counts own = opener ? opener->handles : (struct handle_counts){0};

	return (struct handle_counts){file->handles.all - own.all,
				      file->handles.writing - own.writing};
}

/* Counts a handle in, with 1, or out, with -1. */
static void count_handle(const struct handle *handle, const struct session *session, int change)
{
	struct open_file *file = handle->file;
	struct opener *opener = find_opener(file, session);
	unsigned writing = handle->access & ACCESS_WRITE ? (unsigned)change : 0;

	if (!opener) {
		opener = allocate(sizeof(*opener));
		opener->key = (struct opener_key){file, session};
		HASH_ADD(hh, openers, key, sizeof(opener->key), opener);
	}
	handle_count += (size_t)change;
	file->handles.all += (unsigned)change;
	file->handles.writing += writing;
	opener->handles.all += (unsigned)change;
	opener->handles.writing += writing;
	if (opener->handles.all > 0)
		return;
	HASH_DEL(openers, opener);
	free(opener);
	file_locks_drop_client(&file->locks, session->client);
}

static struct handle *find_handle(const struct session *session, uint64_t id)
{
	struct handle *handle;

	HASH_FIND(hh, session->handles, &id, sizeof(id), handle);
	return handle;
}

bool opens_have_room(void)
{
	return handle_count < HANDLES_MAX;
}

int opens_add(struct session *session, uint64_t id, uint64_t inode, uint32_t access)
{
	if (session->ended || find_handle(session, id))
		return 0;
	if (!opens_have_room())
		return -EMFILE;

	struct open_file *file = open_file_find(inode);
	struct handle *handle = allocate(sizeof(*handle));

	if (!file) {
		file = allocate(sizeof(*file));
		file->inode = inode;
		HASH_ADD(hh, open_files, inode, sizeof(inode), file);
	}
	if (access & ACCESS_WRITE) {
		if (!file->first_writer)
			file->first_writer = session->client;
		file->several_writers |= file->first_writer != session->client;
	}
	*handle = (struct handle){id, access, file};
	count_handle(handle, session, 1);
	HASH_ADD(hh, session->handles, id, sizeof(id), handle);
	session_record(session);
	db_commit();
	return 0;
}

/* Adds to the batch what the end of a handle means for its inode. */
static void note_closing(const struct handle *handle, bool unpublished)
{
	const struct open_file *file = handle->file;
	bool was_writer = handle->access & ACCESS_WRITE;
	struct inode inode;

	if ((file->handles.all > 0 && !was_writer) || inode_get(file->inode, &inode) != 0)
		return;
	if (file->handles.all == 0 && inode.links == 0)
		reaper_consider(file->inode);
	if (was_writer && unpublished) {
		size_unsettle(&inode);
		inode.modified = clock_timestamp();
		inode_touch(&inode, inode.modified);
		inode_put(&inode);
	} else if (was_writer && file->handles.writing == 0 && !sessions_in_grace()) {
		inode.flags &= ~(uint32_t)INODE_WRITING;
		inode_put(&inode);
	}
}

static void close_handle(struct session *session, struct handle *handle, bool unpublished)
{
	struct open_file *file = handle->file;

	HASH_DEL(session->handles, handle);
	count_handle(handle, session, -1);
	note_closing(handle, unpublished);
	db_commit();
	if (file->handles.all == 0) {
		HASH_DEL(open_files, file);
		file_locks_fini(&file->locks);
		free(file);
	}
	free(handle);
}

void opens_drop_session(struct session *session)
{
	struct handle *handle, *next;

	HASH_ITER(hh, session->handles, handle, next)
		close_handle(session, handle, true);
}

/* A name that a client has cached may lead elsewhere by now. */
static int check_name(struct call *call)
{
	const struct open_request *open = &call->request.open;
	struct referent found;

	if (open->directory == 0)
		return 0;
	if (call->session->grant.inode)
		return -EACCES;

	int error = hold_check_entry(open->directory, open->name, &call->blocked_on);
	if (error)
		return error;
	entry_get(open->directory, open->name, &found);
	return found.inode == call->request.inode ? 0 : -ESTALE;
}

int handle_open(struct call *call)
{
	const struct open_request *open = &call->request.open;
	struct session *session = call->session;
	struct inode inode;
	int error = check_name(call);

	if (!error)
		error = open->reclaim
				? inode_get(call->request.inode, &inode)
				: inode_get_unheld(call->request.inode, &inode, &call->blocked_on);
	if (error)
		return error;
	if (!S_ISREG(inode.mode))
		return S_ISDIR(inode.mode) ? -EISDIR : -EINVAL;
	if (session->grant.inode && (open->access & ~session->grant.access))
		return -EACCES;
	if (open->reclaim && !session->awaited)
		return -ESTALE;

	const struct open_file *file = open_file_find(inode.number);
	bool had_writers = file && file->handles.writing > 0;

	error = opens_add(session, open->handle, inode.number, open->access);
	if (!error && (open->access & ACCESS_WRITE) && !had_writers) {
		/* The mark of writers whom this daemon does not know: they may have vanished. */
		if (inode.flags & INODE_WRITING)
			size_unsettle(&inode);
		inode.flags |= INODE_WRITING;
		inode_put(&inode);
		db_commit();
	}
	size_present(&call->reply.node, &inode, session);
	call->reply.node.lease = session_lease(session);
	return error;
}

int handle_close(struct call *call)
{
	struct codec ids;

	for (codec_init_decoder(&ids, call->request.batch.numbers); codec_has_more(&ids);) {
		uint64_t id;

		codec_u64(&ids, &id);

		struct handle *handle = find_handle(call->session, id & ~HANDLE_UNPUBLISHED);
		if (handle)
			close_handle(call->session, handle, id & HANDLE_UNPUBLISHED);
		fiber_pace();
	}
	return ids.error ? -EINVAL : 0;
}

int opens_check_grant(struct grant grant)
{
	const struct session *issuer = session_find(grant.issuer);
	const struct handle *handle = issuer ? find_handle(issuer, grant.handle) : NULL;

	if (handle && handle->file->inode == grant.inode)
		return 0;
	return issuer && issuer->awaited ? STATUS_LATER : -EACCES;
}

int handle_check_ticket(struct call *call)
{
	return opens_check_grant(call->request.check_ticket);
}
