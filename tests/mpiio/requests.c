/* Every wait and test, on the requests of files and of messages together. For one rank. */
#include "rank_checks.h"

#include <fcntl.h>

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows few of these calls */

#define TAG 7
#define UNTOUCHED (-12345)

enum call {
	WAIT,
	TEST,
	WAITANY,
	TESTANY,
	WAITALL,
	TESTALL,
	WAITSOME,
	TESTSOME,
	CALL_COUNT
};
enum slot {
	RECEIVE,
	WRITE,
	NOTHING,
	LAST_WRITE,
	SEND,
	READ,
	SLOT_COUNT
};

struct mix {
	MPI_Request requests[SLOT_COUNT];
	int expected[SLOT_COUNT]; /* error classes */
	bool reported[SLOT_COUNT];
	bool has_statuses;
	char received[5], read[3];
};

static void start(struct mix *mix, MPI_File file)
{
	MPI_Request *requests = mix->requests;

	requests[NOTHING] = MPI_REQUEST_NULL;
	mix->reported[NOTHING] = true;
	/* First, or Open MPI does not notice that a message to oneself is too long. */
	OK(MPI_Isend("hello", 5, MPI_BYTE, 0, TAG, MPI_COMM_WORLD, &requests[SEND]));
	OK(MPI_Irecv(mix->received, mix->expected[RECEIVE] ? 1 : 5, MPI_BYTE, 0, TAG,
		     MPI_COMM_WORLD, &requests[RECEIVE]));
	OK(MPI_File_iwrite_at(file, 10, "ab", 2, MPI_BYTE, &requests[WRITE]));
	OK(MPI_File_iwrite_at(file, mix->expected[LAST_WRITE] ? BEYOND_ANY_DISK : 20, "wxyz", 4,
			      MPI_BYTE, &requests[LAST_WRITE]));
	OK(MPI_File_iread_at(file, 0, mix->read, 3, MPI_BYTE, &requests[READ]));
}

/* A request has just been reported, with this code. */
static void take(struct mix *mix, int slot, int code, const MPI_Status *status)
{
	static const int bytes[SLOT_COUNT] = {
		[RECEIVE] = 5, [WRITE] = 2, [LAST_WRITE] = 4, [READ] = 3};

	CHECK(!mix->reported[slot] && mix->requests[slot] == MPI_REQUEST_NULL);
	mix->reported[slot] = true;
	FAILS(code, mix->expected[slot]);
	if (code || !mix->has_statuses || slot == SEND)
		return;
	CHECK(bytes_of(status) == bytes[slot]);
	CHECK(slot != RECEIVE || (status->MPI_SOURCE == 0 && status->MPI_TAG == TAG));
}

static void complete_one(struct mix *mix, enum call call)
{
	MPI_Status status, *given = mix->has_statuses ? &status : MPI_STATUS_IGNORE;
	int slot = 0, done = true, code;

	while (mix->reported[slot])
		slot++;
	if (call == WAIT)
		code = MPI_Wait(&mix->requests[slot], given);
	else if (call == TEST)
		code = MPI_Test(&mix->requests[slot], &done, given);
	else if (call == WAITANY)
		code = MPI_Waitany(SLOT_COUNT, mix->requests, &slot, given);
	else
		code = MPI_Testany(SLOT_COUNT, mix->requests, &slot, &done, given);
	if (done)
		take(mix, slot, code, &status);
	else
		OK(code);
}

static void complete_many(struct mix *mix, enum call call)
{
	MPI_Status statuses[SLOT_COUNT],
		*given = mix->has_statuses ? statuses : MPI_STATUSES_IGNORE;
	int slots[SLOT_COUNT], count = SLOT_COUNT, done = true, code;
	bool has_failure = false;

	for (int i = 0; i < SLOT_COUNT; i++) {
		slots[i] = i;
		statuses[i].MPI_ERROR = UNTOUCHED;
	}
	if (call == WAITALL)
		code = MPI_Waitall(SLOT_COUNT, mix->requests, given);
	else if (call == TESTALL)
		code = MPI_Testall(SLOT_COUNT, mix->requests, &done, given);
	else if (call == WAITSOME)
		code = MPI_Waitsome(SLOT_COUNT, mix->requests, &count, slots, given);
	else
		code = MPI_Testsome(SLOT_COUNT, mix->requests, &count, slots, given);

	for (int i = 0; i < count; i++) {
		int slot = slots[i];

		if (mix->reported[slot] || mix->requests[slot] != MPI_REQUEST_NULL)
			continue;
		has_failure |= mix->expected[slot] != MPI_SUCCESS;
		take(mix, slot,
		     code && mix->has_statuses ? statuses[i].MPI_ERROR : mix->expected[slot],
		     &statuses[i]);
	}
	/* MPICH 5 may tell of a failed message early, and again when it frees the request. */
	has_failure |= !done && code && mix->expected[RECEIVE];
	FAILS(code, has_failure ? MPI_ERR_IN_STATUS : MPI_SUCCESS);
}

static void complete(struct mix mix, MPI_File file, enum call call)
{
	fprintf(stderr, "call %d, %s statuses\n", call, mix.has_statuses ? "with" : "without");
	start(&mix, file);
	while (memchr(mix.reported, false, SLOT_COUNT))
		(call < WAITALL ? complete_one : complete_many)(&mix, call);
	CHECK(memcmp(mix.read, "old", 3) == 0);
	CHECK(mix.expected[LAST_WRITE] ? heard_once(MPI_ERR_ARG) && heard.file == file
				       : !heard.count);
	OK(MPI_File_sync(file)); /* what has been told is not told again */
}

static void try_calls(const char *path, enum call first, struct mix mix)
{
	MPI_File file = open_file(path, CREATE);

	listen_to(file);
	OK(MPI_File_write(file, "old", 3, MPI_BYTE, MPI_STATUS_IGNORE));
	for (enum call call = first; call < CALL_COUNT; call++) {
		mix.has_statuses = true;
		complete(mix, file, call);
		mix.has_statuses = false;
		if (!mix.expected[RECEIVE])
			complete(mix, file, call);
	}
	OK(MPI_File_close(&file));
}

static void all_succeed(const char *path)
{
	try_calls(path, WAIT, (struct mix){0});
}

/* Communicators keep MPI_ERRORS_ARE_FATAL, so the error must not reach one. */
static void a_write_fails(const char *path)
{
	try_calls(path, WAIT, (struct mix){.expected[LAST_WRITE] = MPI_ERR_ARG});
}

static void a_write_and_a_message_fail(const char *path)
{
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
	try_calls(path, WAITALL,
		  (struct mix){
			  .expected = {[RECEIVE] = MPI_ERR_TRUNCATE, [LAST_WRITE] = MPI_ERR_ARG}});
}

static void check_not_done(MPI_Request *request)
{
	int done[5] = {0}, index;

	OK(MPI_Request_get_status(*request, &done[0], MPI_STATUS_IGNORE));
	OK(MPI_Test(request, &done[1], MPI_STATUS_IGNORE));
	OK(MPI_Testall(1, request, &done[2], &(MPI_Status){0}));
	OK(MPI_Testany(1, request, &index, &done[3], MPI_STATUS_IGNORE));
	OK(MPI_Testsome(1, request, &done[4], &index, &(MPI_Status){0}));
	CHECK(!done[0] && !done[1] && !done[2] && !done[3] && !done[4]);
}

/* In atomic mode, a lock taken through the mount holds a write up. */
static void neither_kind_holds_up_the_other(const char *path)
{
	MPI_File file = open_file(path, CREATE);
	MPI_Request requests[2];
	MPI_Status statuses[2];
	int fd = open(path, O_RDWR), slots[2], count, cancelled;
	char byte;

	OK(MPI_File_set_atomicity(file, true));
	CHECK(fcntl(fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK}) == 0);
	OK(MPI_File_iwrite(file, "data", 4, MPI_BYTE, &requests[0]));
	OK(MPI_Cancel(&requests[0]));
	check_not_done(&requests[0]);

	OK(MPI_Irecv(&byte, 1, MPI_BYTE, 0, TAG, MPI_COMM_WORLD, &requests[1]));
	OK(MPI_Send("x", 1, MPI_BYTE, 0, TAG, MPI_COMM_WORLD));
	OK(MPI_Waitany(2, requests, slots, statuses));
	CHECK(slots[0] == 1);

	OK(MPI_Irecv(&byte, 1, MPI_BYTE, 0, TAG, MPI_COMM_WORLD, &requests[1]));
	close(fd);
	OK(MPI_Waitsome(2, requests, &count, slots, statuses));
	OK(MPI_Test_cancelled(statuses, &cancelled));
	CHECK(count == 1 && slots[0] == 0 && bytes_of(statuses) == 4 && !cancelled);

	OK(MPI_File_iwrite(file, "more", 4, MPI_BYTE, &requests[0]));
	OK(MPI_Cancel(&requests[1]));
	OK(MPI_Waitall(2, requests, statuses));
	OK(MPI_Test_cancelled(&statuses[1], &cancelled));
	CHECK(cancelled);
	OK(MPI_File_close(&file));
}

static void await_status(MPI_Request request, MPI_Status *status)
{
	for (int done = false; !done;)
		OK(MPI_Request_get_status(request, &done, status));
}

static void status_and_free(const char *path)
{
	MPI_File file = open_file(path, CREATE);
	MPI_Request write, failing, send;
	MPI_Status status;
	char data[8];

	listen_to(file);
	OK(MPI_File_iwrite_at(file, BEYOND_ANY_DISK, "x", 1, MPI_BYTE, &failing));
	OK(MPI_File_iwrite(file, "data", 4, MPI_BYTE, &write));
	await_status(write, &status);
	CHECK(bytes_of(&status) == 4);
	OK(MPI_Request_free(&write));
	OK(MPI_File_iwrite(file, "more", 4, MPI_BYTE, &write));
	OK(MPI_Request_free(&write));
	OK(MPI_Isend("x", 1, MPI_BYTE, 0, TAG, MPI_COMM_WORLD, &send));
	OK(MPI_Request_free(&send));
	CHECK(write == MPI_REQUEST_NULL && send == MPI_REQUEST_NULL);
	OK(MPI_Recv(data, 1, MPI_BYTE, 0, TAG, MPI_COMM_WORLD, &status));

	await_status(failing, MPI_STATUS_IGNORE);
	FAILS(MPI_Wait(&failing, &status), MPI_ERR_ARG);
	CHECK(heard_once(MPI_ERR_ARG));
	OK(MPI_File_sync(file));
	OK(MPI_File_read_at(file, 0, data, 8, MPI_BYTE, &status));
	CHECK(memcmp(data, "datamore", 8) == 0);
	OK(MPI_File_close(&file));
}

static void requests_outlive_their_file(const char *path)
{
	MPI_File file = open_file(path, CREATE);
	MPI_Request write, failing;
	MPI_Status status;

	OK(MPI_File_iwrite(file, "data", 4, MPI_BYTE, &write));
	OK(MPI_File_iwrite_at(file, BEYOND_ANY_DISK, "x", 1, MPI_BYTE, &failing));
	OK(MPI_File_close(&file));
	listen_to(MPI_FILE_NULL);
	OK(MPI_Wait(&write, &status));
	CHECK(bytes_of(&status) == 4);
	FAILS(MPI_Wait(&failing, &status), MPI_ERR_ARG);
	CHECK(heard_once(MPI_ERR_ARG));
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(all_succeed),
		CASE(a_write_fails),
		CASE(a_write_and_a_message_fail),
		CASE(neither_kind_holds_up_the_other),
		CASE(status_and_free),
		CASE(requests_outlive_their_file),
	};

	return run_case(cases, COUNT_OF(cases), argc, argv);
}
