/* MPI's 34 calls that move data, for every front and the preloaded library to define theirs from.
 */
#pragma once

/* X(name, direction, positioning, collective). */
#define BLOCKING_CALLS(X)                                \
	X(read_at, READ, AT_OFFSET, false)               \
	X(write_at, WRITE, AT_OFFSET, false)             \
	X(read_at_all, READ, AT_OFFSET, true)            \
	X(write_at_all, WRITE, AT_OFFSET, true)          \
	X(read, READ, AT_OWN_POINTER, false)             \
	X(write, WRITE, AT_OWN_POINTER, false)           \
	X(read_all, READ, AT_OWN_POINTER, true)          \
	X(write_all, WRITE, AT_OWN_POINTER, true)        \
	X(read_shared, READ, AT_SHARED_POINTER, false)   \
	X(write_shared, WRITE, AT_SHARED_POINTER, false) \
	X(read_ordered, READ, AT_SHARED_POINTER, true)   \
	X(write_ordered, WRITE, AT_SHARED_POINTER, true)

#define NONBLOCKING_CALLS(X)                            \
	X(iread_at, READ, AT_OFFSET, false)             \
	X(iwrite_at, WRITE, AT_OFFSET, false)           \
	X(iread_at_all, READ, AT_OFFSET, true)          \
	X(iwrite_at_all, WRITE, AT_OFFSET, true)        \
	X(iread, READ, AT_OWN_POINTER, false)           \
	X(iwrite, WRITE, AT_OWN_POINTER, false)         \
	X(iread_all, READ, AT_OWN_POINTER, true)        \
	X(iwrite_all, WRITE, AT_OWN_POINTER, true)      \
	X(iread_shared, READ, AT_SHARED_POINTER, false) \
	X(iwrite_shared, WRITE, AT_SHARED_POINTER, false)

/* NAME_begin and NAME_end */
#define SPLIT_CALLS(X)                                 \
	X(read_at_all, READ, AT_OFFSET, true)          \
	X(write_at_all, WRITE, AT_OFFSET, true)        \
	X(read_all, READ, AT_OWN_POINTER, true)        \
	X(write_all, WRITE, AT_OWN_POINTER, true)      \
	X(read_ordered, READ, AT_SHARED_POINTER, true) \
	X(write_ordered, WRITE, AT_SHARED_POINTER, true)

/* Their parameters. A front defines COUNT, as the type of a count. */
#define DATA_READ void *buffer, COUNT count, MPI_Datatype datatype
#define DATA_WRITE const void *buffer, COUNT count, MPI_Datatype datatype
#define BUFFER_READ void *buffer /* NOLINT(bugprone-macro-parentheses): a parameter */
#define BUFFER_WRITE const void *buffer

#define PLACE_AT_OFFSET MPI_File handle, MPI_Offset offset
#define PLACE_AT_OWN_POINTER MPI_File handle
#define PLACE_AT_SHARED_POINTER MPI_File handle
#define OFFSET_AT_OFFSET offset
#define OFFSET_AT_OWN_POINTER 0
#define OFFSET_AT_SHARED_POINTER 0

#define ACCESS(name, direction, positioning, collective)                         \
	(&(struct access){"MPI_File_" #name, direction, positioning, collective, \
			  OFFSET_##positioning, buffer, count, datatype})
