/* Opening, flushing and closing. */
#include "client_lib/files/file.h"

#include "client_lib/files/locks.h"
#include "client_lib/files/names.h"
#include "client_lib/files/parts.h"
#include "client_lib/files/placement.h"
#include "client_lib/files/size_updates.h"
#include "client_lib/files/upkeep.h"
#include "client_lib/inodes/writes.h"
#include "client_lib/net/call.h"
#include "common/base/failure.h"
#include "layout/containers/list.h"

#include "client_lib/net/leases.h"
#include "common/base/clock.h"
#include <stdlib.h>

#define REOPENS_MAX 8

uint32_t access_of_flags(int flags)
{
	switch (flags & O_ACCMODE) {
	case O_RDONLY:
		return ACCESS_READ;
	case O_WRONLY:
		return ACCESS_WRITE;
	case O_RDWR:
		return ACCESS_READ | ACCESS_WRITE;
	default:
		return 0;
	}
}

uint32_t file_access(const struct weft_file *file)
{
	return file->access;
}

struct open_inode *file_inode(const struct weft_file *file)
{
	return file->inode;
}

static int attach(struct weft *client, struct weft_file *file, const struct node_reply *opened)
{
	int error = open_inode_get(client, opened, &file->inode);

	if (error)
		return error;
	pthread_mutex_lock(&file->inode->home_mutex);
	DL_APPEND(file->inode->handles, file);
	pthread_mutex_unlock(&file->inode->home_mutex);
	pthread_mutex_lock(&file->inode->mutex);
	file->failures_told = file->failures_told_by_sync = file->inode->failures;
	file->inode->data_version++;
	pthread_mutex_unlock(&file->inode->mutex);
	return 0;
}

static void detach(struct weft_file *file)
{
	pthread_mutex_lock(&file->inode->home_mutex);
	DL_DELETE(file->inode->handles, file);
	pthread_mutex_unlock(&file->inode->home_mutex);
	open_inode_put(file->inode);
}

static bool is_current(struct weft *client, const struct node_reply *opened)
{
	struct lease lease = link_lease(&client->links[inode_home(opened->referent.inode)]);

	return lease.terms.session == opened->lease.session && lease.terms.run == opened->lease.run;
}

/* The reply may come from a daemon that has been restarted since, too late for the upkeep thread to
 * have reclaimed the handle. Then it is opened again. */
static int attach_current(struct weft *client, struct weft_file *file, struct node_reply *opened)
{
	uint64_t number = opened->referent.inode;

	for (unsigned tries = 0; tries < REOPENS_MAX; tries++) {
		union reply reply;
		int error = 0;

		if (is_current(client, opened)) {
			error = attach(client, file, opened);
			if (error || is_current(client, opened))
				return error;
			detach(file);
		}
		error = leases_renew(client, inode_home(number));
		if (!error)
			error = call_home(
				client, NULL,
				(struct request){OP_OPEN, number, .open = {file->id, file->access}},
				&reply);
		if (error)
			return error;
		opened->inode = reply.node.inode;
		opened->lease = reply.node.lease;
	}
	return failure(-EIO, "the daemon of target %u keeps restarting", inode_home(number));
}

int file_attach(struct weft *client, uint64_t id, uint32_t access, struct node_reply *opened,
		struct weft_file **result)
{
	struct weft_file *file = malloc(sizeof(*file));

	if (file)
		*file = (struct weft_file){.id = id, .access = access};

	int error = file ? attach_current(client, file, opened) : -ENOMEM;

	if (error) {
		upkeep_close_later(client, inode_home(opened->referent.inode), id);
		free(file);
		return error;
	}
	read_ahead_init(&file->read_ahead);
	error = names_complete(client, opened);
	if (error)
		file_close(file);
	else
		*result = file;
	return error;
}

/* No session is 0, so the lease is lost from the start. */
struct weft_file *file_new_lost(struct weft *client, const struct inode *inode, uint32_t access,
				int error)
{
	struct weft_file *file = malloc(sizeof(*file));

	if (!file)
		return NULL;
	*file = (struct weft_file){.id = client_next_number(client), .access = access};
	if (attach(client, file, &(struct node_reply){.has_inode = true, .inode = *inode}) != 0) {
		free(file);
		return NULL;
	}
	file->inode->lease.lost = true;
	read_ahead_init(&file->read_ahead);
	writes_note_failure(file->inode, error);
	return file;
}

static bool may_be_open_after(int error)
{
	return error == -EIO || error == -EINTR;
}

int file_open(struct weft *client, uint64_t number, uint32_t access, struct inode *inode,
	      struct weft_file **file)
{
	struct request request = {OP_OPEN, number, .open = {client_next_number(client), access}};
	union reply reply;
	int error = call_home(client, NULL, request, &reply);

	if (may_be_open_after(error))
		upkeep_close_later(client, inode_home(number), request.open.handle);
	if (!error)
		error = file_attach(client, request.open.handle, access, &reply.node, file);
	if (!error)
		*inode = reply.node.inode;
	return error;
}

int file_create(struct weft *client, uint64_t directory, struct make_request *make,
		struct node_reply *made, struct weft_file **file)
{
	make->handle = client_next_number(client);
	make->near_target = placement_wish(client, directory, make->mode);

	struct request request = {OP_MAKE, directory, .make = *make};
	union reply reply;
	int error = parts_call(client, &request, &reply);

	*made = reply.node;
	if (may_be_open_after(error))
		upkeep_close_later(client, inode_home(request.inode), make->handle);
	if (error)
		return error;
	placement_note(client, made, 0);
	return file_attach(client, make->handle, make->access, made, file);
}

int file_take_failure(struct weft_file *file, bool for_sync)
{
	struct open_inode *inode = file->inode;
	int error = 0;

	pthread_mutex_lock(&inode->mutex);
	if (inode->failures != (for_sync ? file->failures_told_by_sync : file->failures_told))
		error = inode->failure;
	file->failures_told = inode->failures;
	if (for_sync)
		file->failures_told_by_sync = inode->failures;
	pthread_mutex_unlock(&inode->mutex);
	return error;
}

int file_flush(struct weft_file *file)
{
	if (!(file->access & ACCESS_WRITE))
		return 0;

	int error = size_updates_publish(file->inode);
	int earlier = file_take_failure(file, false);

	return earlier ? earlier : error;
}

/* Also fails for earlier writes, since no close(2) will come to be told of them. */
static int flush_for_good(struct open_inode *file)
{
	int error = 0;

	if (open_inode_check(file) == 0)
		error = size_updates_publish(file);
	else if (file->writes != file->published_writes)
		error = -EIO;
	for (struct weft_file *handle = file->handles; handle && !error; handle = handle->next)
		if (handle->access & ACCESS_WRITE)
			error = file_take_failure(handle, false);
	return error;
}

int files_flush_all(struct weft *client)
{
	struct open_inode **files = open_inodes_list(client);
	uint64_t deadline_ms = clock_ms() + client->options.timeout_ms;
	int error = files ? 0 : -ENOMEM;

	for (struct open_inode **file = files; files && *file; file++) {
		/* One wait for a daemon that is away is enough. */
		bool worth_trying = !error || clock_ms() < deadline_ms;
		int result = worth_trying ? flush_for_good(*file) : 0;

		error = error ? error : result;
		open_inode_put(*file);
	}
	free(files);
	return error;
}

bool files_deliver_all(struct weft *client)
{
	struct open_inode **files = open_inodes_list(client);
	bool has_files = !files || *files;
	int error = 0;

	for (struct open_inode **file = files; files && *file; file++) {
		if (!error && open_inode_check(*file) == 0)
			error = size_updates_publish(*file);
		open_inode_put(*file);
	}
	free(files);
	return has_files;
}

bool file_is_usable(const struct weft_file *file)
{
	return open_inode_check(file->inode) == 0;
}

void file_reset(struct weft_file *file)
{
	locks_drop_handle(file);
	read_ahead_fini(file);
	read_ahead_init(&file->read_ahead);
}

int file_close(struct weft_file *file)
{
	struct weft *client = file->inode->client;
	uint32_t home = inode_home(file->inode->number);

	/* The home ends the lease with the last handle for writing. */
	if (file->access & ACCESS_WRITE)
		open_inode_set_write_lease(file->inode, 0);
	int error = file_flush(file);
	locks_drop_handle(file);
	read_ahead_fini(file);
	detach(file);
	upkeep_close_later(client, home, file->id | (error ? HANDLE_UNPUBLISHED : 0));
	free(file);
	return error;
}
