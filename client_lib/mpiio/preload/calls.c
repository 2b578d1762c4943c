/* The library that `weft run` preloads. It defines MPI's calls on files and requests, and sends
 * each to a front or to the MPI library. Bindings for Fortran call the PMPI names, so it has those
 * too.
 *
 * No such call has more than six arguments, and in every MPI's ABI each is an integer or a pointer,
 * which the 64-bit processors that Weft runs on pass in a register each. So one type serves all. */
#include "engine/data_calls.h"
#include "preload/library.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>

#define ARGUMENTS_MAX 6
#define NO_COUNT (-1)
#define ERR_COUNT 2    /* the same in every ABI */
#define ERR_MISSING 16 /* Open MPI's MPI_ERR_OTHER, and MPICH's MPI_ERR_INTERN */

_Static_assert(sizeof(intptr_t) == sizeof(int64_t), "an offset must fit one argument");

typedef int mpi_function(intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t);

/* What tells whether a call is the front's. */
enum subject {
	NAME_FIRST,
	NAME_SECOND,
	HANDLE,
	HANDLE_POINTER,
	REQUESTS,
};

/* The functions are found when they are first needed. */
struct call {
	const char *name; /* such as "File_read" */
	enum subject subject;
	int count_index; /* among the arguments */
	bool is_large;   /* it is NAME_c, whose count is not an int */
	mpi_function *_Atomic real, *_Atomic real_classic, *_Atomic front, *_Atomic outer;
};

static int invoke(mpi_function *function, const intptr_t *arguments)
{
	return function(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
			arguments[5]);
}

static mpi_function *find(const char *prefix, const char *name, bool is_large)
{
	char whole[64];

	snprintf(whole, sizeof(whole), "%s%s%s", prefix, name, is_large ? "_c" : "");
	return weft_preload_find(whole);
}

static bool is_for_front(const struct call *call, const intptr_t *arguments)
{
	switch (call->subject) {
	case NAME_FIRST:
	case NAME_SECOND:
		return library_load_front((const char *)arguments[call->subject == NAME_SECOND]);
	case HANDLE:
		return library_front_has_file((void *)arguments[0]);
	case HANDLE_POINTER:
		return arguments[0] && library_front_has_file(*(void **)arguments[0]);
	default:
		return weft_preload_request_count > 0;
	}
}

/* A program that looks for a large-count call finds this one, even if its MPI has none. */
static int call_classic(struct call *call, const intptr_t *arguments)
{
	if (!call->real_classic)
		call->real_classic = find("PMPI_", call->name, false);
	if (call->is_large && call->count_index != NO_COUNT &&
	    arguments[call->count_index] != (int)arguments[call->count_index])
		return ERR_COUNT;
	return call->real_classic ? invoke(call->real_classic, arguments) : ERR_MISSING;
}

static int route(struct call *call, intptr_t *arguments)
{
	if (!is_for_front(call, arguments)) {
		if (!call->real && !call->real_classic)
			call->real = find("PMPI_", call->name, call->is_large);
		return call->real ? invoke(call->real, arguments) : call_classic(call, arguments);
	}
	if (!call->front)
		call->front = library_front_function(call->name);
	if (call->count_index != NO_COUNT && !call->is_large)
		arguments[call->count_index] = (int)arguments[call->count_index];
	return invoke(call->front, arguments);
}

/* A profiler that the program was linked with comes after this library, but must see the call
 * first. It then calls the PMPI name. A stand-in for MPI in a serial program has no such name at
 * all. */
static int enter(struct call *call, mpi_function *profiled, const intptr_t *arguments)
{
	if (!call->outer) {
		mpi_function *next = find("MPI_", call->name, call->is_large);

		call->outer =
			next && !library_is_same(next, find("PMPI_", call->name, call->is_large))
				? next
				: profiled;
	}
	return invoke(call->outer, arguments);
}

#define PARAMETERS intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f
#define ARGUMENTS ((intptr_t[ARGUMENTS_MAX]){a, b, c, d, e, f})

#define DEFINE(symbol, ...)                                             \
	static struct call call_##symbol = {__VA_ARGS__};               \
	EXPORTED mpi_function MPI_##symbol, PMPI_##symbol;              \
	int PMPI_##symbol(PARAMETERS)                                   \
	{                                                               \
		return route(&call_##symbol, ARGUMENTS);                \
	}                                                               \
	int MPI_##symbol(PARAMETERS)                                    \
	{                                                               \
		return enter(&call_##symbol, PMPI_##symbol, ARGUMENTS); \
	}

#define PLAIN(name, subject) DEFINE(name, #name, subject, NO_COUNT)
#define COUNTED(name, index) \
	DEFINE(name, #name, HANDLE, index) DEFINE(name##_c, #name, HANDLE, index, true)

#define COUNT_INDEX_AT_OFFSET 3
#define COUNT_INDEX_AT_OWN_POINTER 2
#define COUNT_INDEX_AT_SHARED_POINTER 2
#define DATA(name, direction, positioning, collective) \
	COUNTED(File_##name, COUNT_INDEX_##positioning)
#define SPLIT(name, direction, positioning, collective) \
	COUNTED(File_##name##_begin, COUNT_INDEX_##positioning) PLAIN(File_##name##_end, HANDLE)

BLOCKING_CALLS(DATA)
NONBLOCKING_CALLS(DATA)
SPLIT_CALLS(SPLIT)
COUNTED(File_get_type_extent, NO_COUNT)

/* Error handlers and the conversion of handles stay MPI's own. */
PLAIN(File_open, NAME_SECOND)
PLAIN(File_delete, NAME_FIRST)
PLAIN(File_close, HANDLE_POINTER)
PLAIN(File_set_size, HANDLE)
PLAIN(File_preallocate, HANDLE)
PLAIN(File_get_size, HANDLE)
PLAIN(File_get_group, HANDLE)
PLAIN(File_get_amode, HANDLE)
PLAIN(File_set_info, HANDLE)
PLAIN(File_get_info, HANDLE)
PLAIN(File_set_view, HANDLE)
PLAIN(File_get_view, HANDLE)
PLAIN(File_seek, HANDLE)
PLAIN(File_get_position, HANDLE)
PLAIN(File_get_byte_offset, HANDLE)
PLAIN(File_seek_shared, HANDLE)
PLAIN(File_get_position_shared, HANDLE)
PLAIN(File_set_atomicity, HANDLE)
PLAIN(File_get_atomicity, HANDLE)
PLAIN(File_sync, HANDLE)

PLAIN(Wait, REQUESTS)
PLAIN(Waitall, REQUESTS)
PLAIN(Waitany, REQUESTS)
PLAIN(Waitsome, REQUESTS)
PLAIN(Test, REQUESTS)
PLAIN(Testall, REQUESTS)
PLAIN(Testany, REQUESTS)
PLAIN(Testsome, REQUESTS)
PLAIN(Request_get_status, REQUESTS)
PLAIN(Request_free, REQUESTS)
PLAIN(Request_get_status_all, REQUESTS)
PLAIN(Request_get_status_any, REQUESTS)
PLAIN(Request_get_status_some, REQUESTS)
