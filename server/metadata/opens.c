/* Handles and open files. */
#include "server/metadata/opens.h"

#include "client_lib/common/clock.h"
#include "server/metadata/entries.h"
#include "server/metadata/holds.h"
#include "server/metadata/inodes.h"
#include "server/metadata/reaper.h"
#include "server/metadata/sizes.h"
#include "server/store/db.h"

#define HANDLES_PER_SESSION_MAX MIB

struct handle {
	uint64_t id;
	uint32_t access;
	struct session *session;
	struct open_file *file;
	struct handle *prev, *next; /* of the file */
	UT_hash_handle hh;          /* in the session */
};

struct condition locks_eased;

static struct open_file *open_files;

struct open_file *open_file_find(uint64_t inode)
{
	struct open_file *file;

	HASH_FIND(hh, open_files, &inode, sizeof(inode), file);
	return file;
}

bool open_file_has_client(const struct open_file *file, const struct session *session)
{
	const struct handle *handle;

	DL_FOREACH(file->handles, handle)
		if (handle->session == session)
			return true;
	return false;
}

bool open_file_has_others(const struct open_file *file, const struct session *session,
			  uint32_t access)
{
	const struct handle *handle;

	DL_FOREACH(file->handles, handle)
		if (handle->session != session && (handle->access & access))
			return true;
	return false;
}

static struct handle *find_handle(const struct session *session, uint64_t id)
{
	struct handle *handle;

	HASH_FIND(hh, session->handles, &id, sizeof(id), handle);
	return handle;
}

bool opens_have_room(const struct session *session)
{
	return HASH_COUNT(session->handles) < HANDLES_PER_SESSION_MAX;
}

int opens_add(struct session *session, uint64_t id, uint64_t inode, uint32_t access)
{
	if (session->ended || find_handle(session, id))
		return 0;
	if (!opens_have_room(session))
		return -EMFILE;

	struct open_file *file = open_file_find(inode);
	struct handle *handle = allocate(sizeof(*handle));

	if (!file) {
		file = allocate(sizeof(*file));
		file->inode = inode;
		HASH_ADD(hh, open_files, inode, sizeof(inode), file);
	}
	if (access & ACCESS_WRITE) {
		file->writer_count++;
		if (!file->first_writer)
			file->first_writer = session->client;
		file->several_writers |= file->first_writer != session->client;
	}
	*handle = (struct handle){id, access, session, file};
	DL_APPEND(file->handles, handle);
	HASH_ADD(hh, session->handles, id, sizeof(id), handle);
	session_record(session);
	db_commit();
	return 0;
}

/* Adds to the batch what the end of a handle means for its inode. */
static void note_closing(const struct handle *handle, bool unreported)
{
	const struct open_file *file = handle->file;
	bool was_writer = handle->access & ACCESS_WRITE;
	struct inode inode;

	if ((file->handles && !was_writer) || inode_get(file->inode, &inode) != 0)
		return;
	if (!file->handles && inode.links == 0)
		reaper_consider(file->inode);
	if (was_writer && unreported) {
		size_unsettle(&inode);
		inode.modified = clock_moment();
		inode_touch(&inode, inode.modified);
		inode_put(&inode);
	} else if (was_writer && file->writer_count == 0 && !sessions_in_grace()) {
		inode.flags &= ~(uint32_t)INODE_WRITING;
		inode_put(&inode);
	}
}

static void close_handle(struct handle *handle, bool unreported)
{
	struct open_file *file = handle->file;

	HASH_DEL(handle->session->handles, handle);
	DL_DELETE(file->handles, handle);
	if (handle->access & ACCESS_WRITE)
		file->writer_count--;
	if (file->locks.count > 0 && !open_file_has_client(file, handle->session)) {
		lock_set_drop_client(&file->locks, handle->session->client);
		condition_broadcast(&locks_eased);
	}
	note_closing(handle, unreported);
	db_commit();
	if (!file->handles) {
		HASH_DEL(open_files, file);
		lock_set_fini(&file->locks);
		free(file);
	}
	free(handle);
}

void opens_drop_session(struct session *session)
{
	struct handle *handle, *next;

	HASH_ITER(hh, session->handles, handle, next)
		close_handle(handle, true);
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

	int error = hold_check_entry(open->directory, open->name, &call->culprit);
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
		error = open->reclaim ? inode_get(call->request.inode, &inode)
				      : inode_get_unheld(call, &inode);
	if (error)
		return error;
	if (!S_ISREG(inode.mode))
		return S_ISDIR(inode.mode) ? -EISDIR : -EINVAL;
	if (session->grant.inode && (open->access & ~session->grant.access))
		return -EACCES;
	if (open->reclaim && !session->awaited)
		return -ESTALE;

	const struct open_file *file = open_file_find(inode.number);
	bool had_writers = file && file->writer_count > 0;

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

		struct handle *handle = find_handle(call->session, id & ~HANDLE_UNREPORTED);
		if (handle)
			close_handle(handle, id & HANDLE_UNREPORTED);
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
