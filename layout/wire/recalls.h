/* How a daemon takes cache leases back from a mount, which polls for that. Pure. */
#pragma once

#include "layout/codec.h"

/* From when a poll arrives, for which its sender may trust its leases. */
#define CACHE_TERM_MS 2400
#define CACHE_POLL_MS 700 /* for which a poll waits */
#define RECALLS_MAX 1024  /* in one message; and answers */

/* Also the answer to one, with the kinds that are given up. */
struct recall {
	uint64_t id;
	uint64_t inode;
	uint32_t kinds;
	bool is_urgent; /* a change waits for it */
};

enum recalls_purpose {
	RECALLS_POLL = 0,
	RECALLS_ANSWER = 1,
	RECALLS_LEAVE = 2,
};

struct recalls_request {
	uint32_t purpose;
	uint64_t token;   /* from the last reply */
	uint64_t last_id; /* of the recalls that have arrived */
	struct blob answers;
};

struct recalls_reply {
	uint64_t token; /* if it has changed, all earlier leases are void */
	bool is_whole;  /* it has every recall up to last_id, and so renews the leases */
	uint64_t last_id;
	struct blob recalls;
};

void codec_recall(struct codec *codec, struct recall *recall);
void request_recalls(struct codec *codec, struct recalls_request *recalls);
void reply_recalls(struct codec *codec, struct recalls_reply *recalls);
