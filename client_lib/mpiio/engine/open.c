/* Opening and closing. Rank 0 opens the file by name and hands the others a ticket. */
#include "engine/agree.h"
#include "engine/combining/vote.h"
#include "engine/data/background.h"
#include "engine/error.h"
#include "engine/name.h"
#include "engine/pointer.h"
#include "engine/view.h"

#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define ACCESS_MODES (MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR)
#define OTHER_MODES                                                                          \
	(MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE | MPI_MODE_UNIQUE_OPEN | \
	 MPI_MODE_SEQUENTIAL | MPI_MODE_APPEND)

/* What rank 0 tells the others. */
struct invitation {
	struct weft_ticket ticket;
	struct weft_stat stat;
	uint64_t shared_key;
	bool readable;
	char absolute_name[PATH_MAX];
};

/* The other ranks look only if rank 0's file is elsewhere, since their lookups would all go to one
 * daemon. If theirs is on Weft, the open then fails on all. */
bool engine_serves_file(MPI_Comm comm, const char *name)
{
	int rank;

	PMPI_Comm_rank(comm, &rank);

	int64_t on_weft = rank == 0 && name_is_on_weft(name);

	agree_broadcast(&on_weft, sizeof(on_weft), 0, comm);
	if (on_weft)
		return true;
	agree_on_most(&(int64_t){rank != 0 && name_is_on_weft(name)}, &on_weft, 1, comm);
	return on_weft;
}

static int check_amode(int amode)
{
	int access = amode & ACCESS_MODES;

	if (amode & ~(ACCESS_MODES | OTHER_MODES))
		return error_set(MPI_ERR_AMODE, "the access mode has unknown bits");
	if (access != MPI_MODE_RDONLY && access != MPI_MODE_WRONLY && access != MPI_MODE_RDWR)
		return error_set(MPI_ERR_AMODE, "give exactly one of RDONLY, WRONLY and RDWR");
	if (access == MPI_MODE_RDONLY && (amode & (MPI_MODE_CREATE | MPI_MODE_EXCL)))
		return error_set(MPI_ERR_AMODE, "RDONLY cannot go with CREATE or EXCL");
	if (access == MPI_MODE_RDWR && (amode & MPI_MODE_SEQUENTIAL))
		return error_set(MPI_ERR_AMODE, "RDWR cannot go with SEQUENTIAL");
	return MPI_SUCCESS;
}

static void file_init(struct file *file, MPI_Comm comm, int amode)
{
	*file = (struct file){.comm = comm, .amode = amode, .first_open = FIRST_OPEN_NONE};
	PMPI_Comm_rank(comm, &file->rank);
	PMPI_Comm_size(comm, &file->ranks);
	pthread_mutex_init(&file->mutex, NULL);
	pthread_mutex_init(&file->lock_turn, NULL);
	hints_init(&file->hints, file->ranks);
}

static void file_fini(struct file *file)
{
	int finalized;

	PMPI_Finalized(&finalized);
	if (!finalized)
		PMPI_Comm_free(&file->comm);
	view_fini(&file->view);
	pthread_mutex_destroy(&file->mutex);
	pthread_mutex_destroy(&file->lock_turn);
	free(file->group_buffer);
	free(file->name);
	free(file->absolute_name);
}

static int prepare(struct file *file, const char *name, MPI_Info info)
{
	char absolute_name[PATH_MAX];
	int error = check_amode(file->amode);

	if (!error)
		error = name_make_absolute(name, absolute_name);
	if (error)
		return error;
	file->name = strdup(name);
	file->absolute_name = strdup(absolute_name);
	if (!file->name || !file->absolute_name)
		return error_no_memory();
	hints_apply(&file->hints, info);
	return view_init_default(&file->view);
}

static int open_first_open(struct file *file, struct invitation *invitation)
{
	struct weft_layout layout = hints_layout(&file->hints);
	int flags = 0;

	if (!name_is_on_weft(file->name))
		return error_set(MPI_ERR_NOT_SAME, "the file is on Weft only for other ranks");
	if (file->amode & MPI_MODE_CREATE)
		flags = O_CREAT | (file->amode & MPI_MODE_EXCL ? O_EXCL : 0);

	/* Sieving reads in order to write, so a writer asks for both if it may. */
	int error = first_open_open(&file->first_open, file->name,
				    flags | (file->amode & MPI_MODE_RDONLY ? O_RDONLY : O_RDWR),
				    &layout, &invitation->ticket);

	invitation->readable = !error;
	if (error != MPI_ERR_ACCESS || !(file->amode & MPI_MODE_WRONLY))
		return error;
	first_open_close(&file->first_open);
	return first_open_open(&file->first_open, file->name, flags | O_WRONLY, &layout,
			       &invitation->ticket);
}

static int use_ticket(struct file *file, const struct weft_ticket *ticket)
{
	struct weft_file *handle;
	int error = error_from_weft(weft_open_ticket(ticket, NULL, &handle));

	if (!error)
		file->handle = handle;
	return error;
}

static int invite(struct file *file, struct invitation *invitation)
{
	int error = open_first_open(file, invitation);

	if (!error)
		error = use_ticket(file, &invitation->ticket);
	if (!error)
		error = error_from_weft(weft_fstat(file->handle, &invitation->stat));
	if (error)
		return error;

	/* Each collective open of a file has a shared pointer of its own. */
	if (getrandom(&invitation->shared_key, sizeof(invitation->shared_key), 0) < 0)
		return error_from_errno();
	memccpy(invitation->absolute_name, file->absolute_name, 0, PATH_MAX);
	return MPI_SUCCESS;
}

/* A rank that gave rank 0's name needs no mount. Any other name must lead to the same file. */
static int check_same_file(const struct file *file, const struct invitation *invitation)
{
	struct stat status;
	bool same = strcmp(file->absolute_name, invitation->absolute_name) == 0;

	if (!same && !name_inside(file->name) && name_is_on_weft(file->name)) {
		/* Only an open is sure to see a file that was just made through another mount. */
		int fd = open(file->name, O_CLOEXEC | (invitation->readable ? O_RDONLY : O_WRONLY));

		same = fd >= 0 && fstat(fd, &status) == 0 &&
		       status.st_ino == invitation->stat.inode;
		if (fd >= 0)
			close(fd);
	}
	return same ? MPI_SUCCESS : error_set(MPI_ERR_NOT_SAME, "the name is not rank 0's file");
}

static int accept_invitation(struct file *file, const struct invitation *invitation)
{
	int error = check_same_file(file, invitation);

	if (!error && !file->handle)
		error = use_ticket(file, &invitation->ticket);
	if (error)
		return error;
	file->readable = invitation->readable;
	file->shared_key = invitation->shared_key;
	hints_fix_layout(&file->hints, &invitation->stat.layout);
	if (!(file->amode & MPI_MODE_APPEND))
		return MPI_SUCCESS;
	file->position = invitation->stat.size;
	return file->rank == 0 ? pointer_set_shared(file, file->position) : MPI_SUCCESS;
}

static int open_together(struct file *file, int error)
{
	struct invitation invitation = {0};

	error = agree(file, STEP_OPEN, error, file->amode);
	if (!error)
		error = agree(file, STEP_OPEN, file->rank == 0 ? invite(file, &invitation) : 0, 0);
	if (error)
		return error;
	agree_broadcast(&invitation, sizeof(invitation), 0, file->comm);
	error = accept_invitation(file, &invitation);
	return vote_settle(file, STEP_OPEN, error, &file->hints, &file->view);
}

static int finish_transfers(MPI_Comm comm, int key, void *value, void *context)
{
	(void)comm, (void)key, (void)value, (void)context;
	background_stop();
	return MPI_SUCCESS;
}

/* MPI_Finalize deletes this attribute before its barrier, and closes forgotten files after it. So
 * every rank's transfers are over by the time that rank 0 ends their ticket. */
static void watch_for_finalize(void)
{
	int keyval;

	PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish_transfers, &keyval, NULL);
	PMPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
}

int engine_open(MPI_Comm comm, const char *name, int amode, MPI_Info info, int own_error,
		struct file **file)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct file *opening = malloc(sizeof(*opening));
	struct saved_error saved_error;
	MPI_Comm own_comm;
	MPI_Request request;

	if (!opening)
		return error_no_memory();
	pthread_once(&once, watch_for_finalize);

	int error = agree_wait(PMPI_Comm_idup(comm, &own_comm, &request), &request);
	if (error) {
		free(opening);
		return error_set(error, "MPI has no communicator left for the file");
	}
	/* Nothing can be agreed once the ranks cannot reach each other. */
	PMPI_Comm_set_errhandler(own_comm, MPI_ERRORS_ARE_FATAL);
	file_init(opening, own_comm, amode);

	error = open_together(opening,
			      own_error ? error_set(own_error, "MPI has no handle for the file")
					: prepare(opening, name, info));
	if (!error) {
		*file = opening;
		return MPI_SUCCESS;
	}
	error_save(error, &saved_error);
	if (opening->handle)
		weft_close(opening->handle);
	first_open_close(&opening->first_open);
	file_fini(opening);
	free(opening);
	return error_restore(&saved_error);
}

static void keep_first(struct saved_error *saved_error, int error)
{
	if (!saved_error->error)
		error_save(error, saved_error);
}

static void close_first_open(struct file *file, struct saved_error *saved_error)
{
	if (file->amode & MPI_MODE_DELETE_ON_CLOSE)
		keep_first(saved_error, first_open_delete(file->absolute_name));
	else if (!(file->amode & MPI_MODE_RDONLY))
		first_open_refresh(&file->first_open);
	keep_first(saved_error, first_open_close(&file->first_open));
}

int engine_close(struct file *file)
{
	struct saved_error saved_error = {0};
	int finalized;

	PMPI_Finalized(&finalized);
	background_drain(file);
	if (file->split)
		keep_first(&saved_error, background_await(file->split, &(uint64_t){0}));
	background_free(file->split);
	keep_first(&saved_error, background_take_unheard(file));

	/* Rank 0 goes last, since it holds up the ticket and frees the shared pointer. */
	if (file->rank != 0)
		keep_first(&saved_error, error_from_weft(weft_close(file->handle)));
	if (!finalized)
		agree(file, STEP_CLOSE, MPI_SUCCESS, 0);
	if (file->rank == 0) {
		pointer_reset_shared(file);
		keep_first(&saved_error, error_from_weft(weft_close(file->handle)));
		close_first_open(file, &saved_error);
	}

	int error = error_restore(&saved_error);
	if (!finalized)
		error = agree(file, STEP_CLOSE, error, 0);
	file_fini(file);
	free(file);
	return error;
}

bool engine_serves_deletion(const char *name)
{
	return name_is_on_weft(name);
}

int engine_delete(const char *name)
{
	return first_open_delete(name);
}
