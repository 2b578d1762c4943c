/* Who and what makes a daemon's load, and where inodes have their names. Pure. */
#pragma once

#include "layout/address.h"
#include "layout/inode.h"
#include "layout/wire/check.h"

#define LOAD_ROWS 2048              /* of one subject, in one daemon */
#define LOAD_PER_REQUEST (64 * KIB) /* bytes that take about as long */
#define SOUGHT_NAMES_MAX 1024       /* in one request */

/* What a client says of itself. Nothing vouches for it. */
struct identity {
	uint32_t pid; /* 0 if it has not said */
	char host[ADDRESS_HOST_MAX];
	char program[64];
	char mount[200]; /* the mount point that it serves, or empty */
};

enum load_subject {
	LOAD_CLIENTS = 0,
	LOAD_FILES = 1,
};

struct load {
	uint64_t bytes_read, bytes_written;
	uint64_t data_requests, metadata_requests;
};

/* A daemon's table counts its changes, and those numbers are its only times. */
struct load_request {
	uint32_t subject;
	uint64_t run, change; /* of the last reply, or 0 */
};

struct load_row {
	uint32_t index;
	uint64_t key;             /* an inode; or for a process, the same number at every daemon */
	uint64_t first_change;    /* with which the key took this row */
	struct load load;         /* since then */
	struct identity identity; /* only for clients */
};

struct load_reply {
	uint64_t run, change;
	struct load total; /* with all that has no row */
	struct blob rows;  /* those that have changed since the request's */
};

/* Where an entry is, and the inode that it leads to. */
struct name_place {
	uint64_t inode;
	uint64_t directory; /* or a part of one; or 0 */
	uint64_t cookie;
};

struct find_names_request {
	struct blob places; /* where each inode was last seen, in rising order of inodes */
	bool searches;
	struct cursor cursor;
};

struct found_name {
	struct name_place
		place; /* without a directory if the inode has no name; that is all then */
	bool is_directory;
	char name[NAME_BYTES_MAX + 1];
};

/* One figure by which to compare loads. */
static inline uint64_t load_weight(struct load load)
{
	return load.bytes_read + load.bytes_written +
	       (load.data_requests + load.metadata_requests) * LOAD_PER_REQUEST;
}

static inline void load_add(struct load *sum, struct load part)
{
	sum->bytes_read += part.bytes_read;
	sum->bytes_written += part.bytes_written;
	sum->data_requests += part.data_requests;
	sum->metadata_requests += part.metadata_requests;
}

static inline struct load load_minus(struct load whole, struct load part)
{
	return (struct load){whole.bytes_read - part.bytes_read,
			     whole.bytes_written - part.bytes_written,
			     whole.data_requests - part.data_requests,
			     whole.metadata_requests - part.metadata_requests};
}

void codec_identity(struct codec *codec, struct identity *identity);
void codec_load(struct codec *codec, struct load *load);
void codec_load_row(struct codec *codec, enum load_subject subject, struct load_row *row);
void codec_name_place(struct codec *codec, struct name_place *place);
void codec_found_name(struct codec *codec, struct found_name *found);
void request_load(struct codec *codec, struct load_request *load);
void reply_load(struct codec *codec, struct load_reply *load);
void request_find_names(struct codec *codec, struct find_names_request *find);
