/* What a daemon says about itself. */
#pragma once

#include "layout/codec.h"
#include "layout/map.h"

#define STATUS_PATH_MAX 4096
#define LATENCY_BUCKETS 24

/* Counted since the serving process started. */
struct counters {
	uint64_t contiguous_requests;
	uint64_t list_requests;
	uint64_t datatype_requests;
	uint64_t metadata_requests; /* from clients, about names, attributes and locks */
	uint64_t peer_requests;     /* from other daemons */
	uint64_t bytes_read;
	uint64_t bytes_written;
	uint64_t bytes_received;
	uint64_t description_bytes; /* of the bodies of list and datatype requests */
	uint64_t walk_steps;        /* strips and groups of runs visited for datatype requests */
	uint64_t checksum_errors;
	uint64_t latency[LATENCY_BUCKETS]; /* clients' requests that took under 2^i microseconds,
					      and no less than half of that */
	uint64_t shared_windows;      /* that were moved in one pass with those of other requests */
	uint64_t lock_waits;          /* places that were taken in the queues for locks */
	uint64_t shared_memory_bytes; /* received and sent through it */
	uint64_t bytes_written_back;  /* that the disk was given before any sync */
	uint64_t bytes_shipped;       /* to other copies */
	uint64_t blocks_mended;       /* that were bad, from another copy */
	uint64_t latency_sum_us;
};

#define USE_POLL_MS 250 /* how often those who have had SIGTERM ask */

struct use_request {
	bool dismisses;
};

/* Whether a target, or a whole store, is still needed. */
struct store_use {
	uint32_t users;    /* connected clients, without the one that asks */
	bool is_ending;    /* it has had SIGTERM */
	bool awaits_job;   /* since then, and its host still runs the job */
	bool is_dismissed; /* since then, by `weft down`: mounts that have had SIGTERM end now */
};

enum copy_health {
	HEALTH_DOWN,
	HEALTH_REBUILDING,
	HEALTH_CURRENT,
};

/* One copy of a target, as its primary sees it. */
struct copy_status {
	uint32_t id;
	char host[ADDRESS_HOST_MAX];
	uint32_t pid;  /* 0 if it does not answer */
	uint32_t disk; /* its place among the store's data folders, if it answers */
	bool is_primary;
	uint32_t health;
	uint64_t rebuilt_bytes; /* of the target's bytes_used */
	uint64_t free_bytes;    /* that data may still take on its disk; 0 if it does not answer */
	bool is_leaving;
	uint64_t disk_id; /* as a target's */
};

struct target_status {
	uint32_t pid;
	uint32_t clients;
	uint32_t uses_io_uring;
	uint64_t uptime_ms;
	uint64_t bytes_used; /* the sum of the objects' lengths */
	uint64_t inodes;
	uint64_t unsealed_objects;
	uint64_t orphans;
	uint64_t disk_id; /* equal for the targets of one host that share a file system */
	uint64_t disk_bytes;
	uint64_t disk_free_bytes; /* what data may still take */
	char path[STATUS_PATH_MAX];
	struct counters counters;
	uint32_t target_count; /* of the store; 0 if the daemon does not say */
	uint32_t copy_count;   /* 0 in a store without copies */
	struct copy_status copies[COPIES_LISTED_MAX];
	uint64_t bytes_allocated; /* what the objects take of the disk */
	uint64_t room_bytes;      /* what data may still take on every current copy */
	bool is_nearly_full;
	bool is_avoided;
};

/* A ROOM, and its answer. */
struct room_news {
	uint32_t target;
	uint64_t bytes;
	bool is_avoided; /* new files should go elsewhere */
};

void codec_target_status(struct codec *codec, struct target_status **place);
void request_use(struct codec *codec, struct use_request *use);
void reply_use(struct codec *codec, struct store_use *use);
void request_room(struct codec *codec, struct room_news *room);
