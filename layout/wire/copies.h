/* What the copies of one target say to each other. Pure. */
#pragma once

#include "layout/codec.h"

#define PAGE_OBJECTS_MAX 64 /* that are compared at a time */

/* How well a current copy would serve. Of those that could take over, the fittest does. */
enum fitness {
	FITNESS_NONE,    /* it is not the copy that the map means */
	FITNESS_CUT,     /* it may have lost writes that were not synced */
	FITNESS_CRASHED, /* it has every write, but the others would have to catch up with it */
	FITNESS_WHOLE,
};

/* A PING, and its answer. */
struct copy_news {
	uint32_t copy;
	uint64_t version; /* of the latest map that it knows */
	uint64_t epoch;   /* likewise */
	uint32_t fitness;
	bool is_primary;
	bool grants; /* a primary's ping asks for, and an answer gives, a lease with no claim */
	uint32_t pid;
	uint32_t disk;       /* its place among the store's data folders */
	uint64_t free_bytes; /* that data may still take */
	uint64_t disk_id, disk_bytes;
};

/* What one primary sends to one secondary, from one moment on. */
struct feed_id {
	uint64_t epoch;
	uint64_t number; /* higher for each later feed of the epoch */
};

/* Its payload is a part of the feed. */
struct ship_request {
	struct feed_id feed;
	bool rebuilds;
	uint64_t position; /* at the feed's start; unless it rebuilds, the copy must be there */
	uint64_t offset;   /* in the feed */
};

struct shipped_reply {
	uint64_t free_bytes;
	uint64_t differing; /* a bit for each object of the last page that has to be sent */
	uint64_t mended;    /* records and blocks that were found to differ, since it started */
};

/* Syncs the request's object, or else the database. */
struct flush_request {
	struct feed_id feed;
	bool with_objects; /* all of them */
	uint64_t mark;     /* if not 0, the copy is whole, and keeps this */
};

struct read_block_request {
	uint64_t object_offset;
};

struct compare_request {
	bool begins;
};

/* Of the comparison that fsck.weft has asked a primary for. */
struct comparison_reply {
	bool is_running;
	uint32_t compared; /* secondaries that it has gone through to the end */
	uint64_t passed_bytes;
	uint64_t mended; /* records and blocks that differed in them, and no longer do */
};

void request_news(struct codec *codec, struct copy_news *news);
void request_ship(struct codec *codec, struct ship_request *ship);
void reply_shipped(struct codec *codec, struct shipped_reply *shipped);
void request_flush(struct codec *codec, struct flush_request *flush);
void request_read_block(struct codec *codec, struct read_block_request *read);
void request_compare(struct codec *codec, struct compare_request *compare);
void reply_comparison(struct codec *codec, struct comparison_reply *comparison);
