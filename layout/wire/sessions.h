/* How a connection begins, and how a client keeps its session. Pure. */
#pragma once

#include "layout/map.h"
#include "layout/wire/load.h"

#define PROTOCOL_VERSION 1
#define NONCE_BYTES 16
#define PROOF_BYTES 32
#define SLOTS_MAX 256 /* connections from one client to one daemon */

enum access {
	ACCESS_READ = 1,
	ACCESS_WRITE = 2,
};

/* What a ticket allows: one file, while the issuer's handle on it is open. */
struct grant {
	uint64_t inode; /* 0 if there is no ticket, and the key itself is proved */
	uint64_t issuer;
	uint64_t handle;
	uint32_t access;
};

enum client_feature {
	CLIENT_TAKES_LEASES = 1, /* it caches and holds writes back only under cache leases */
	CLIENT_SHARES_MEMORY = 2,
};

struct hello_request {
	uint32_t version;
	uint64_t features; /* what the sender can do beyond its version */
	uint8_t store_id[STORE_ID_BYTES];
	uint32_t target;
	uint64_t client; /* random; 0 from a daemon */
	uint32_t slot;   /* which of the client's connections this is */
	struct grant grant;
	uint8_t nonce[NONCE_BYTES];
	uint64_t copy;         /* the one that another copy calls; 0 for whichever is the primary */
	uint64_t target_count; /* as the caller knows it; or 0 */
};

enum daemon_feature {
	DAEMON_HAS_COPIES = 1,    /* so a target may move while a call waits for it */
	DAEMON_TAKES_CALLERS = 2, /* after a request's header */
};

struct challenge_reply {
	uint32_t version;
	uint64_t features;
	uint8_t nonce[NONCE_BYTES];
	uint8_t proof[PROOF_BYTES];
	uint32_t target_count; /* or 0 if the daemon does not say */
	uint64_t local_name;   /* of a socket through which memory can be shared, or 0 */
};

struct prove_request {
	uint8_t proof[PROOF_BYTES];
	struct identity identity;
};

struct renew_request {
	uint64_t reclaimed_run; /* the run in which the client has reclaimed all that it holds */
	bool goodbye;
};

struct lease_reply {
	uint64_t session; /* changes when the lease was lost */
	uint64_t run;     /* changes when the daemon was restarted */
	uint32_t lease_ms;
	uint64_t clock_ms; /* that deadlines are given on; only from PROVE and RENEW, and never 0 */
};

struct renewal_reply {
	struct lease_reply lease; /* first, so that it is the reply's `lease` too */
	struct standbys standbys; /* only for a ticket's holder */
};

struct check_lease_request {
	uint64_t client;
	uint64_t session; /* 0 for whichever the client has */
};

/* What others count on of the time that a lease has left, in case their clocks run more slowly. */
static inline uint64_t lease_trusted_ms(uint64_t left_ms)
{
	return left_ms - left_ms / 8;
}

struct locate_request {
	uint32_t target;
};

void codec_grant(struct codec *codec, struct grant *grant);
void codec_address(struct codec *codec, struct address *address);
void codec_lease(struct codec *codec, struct lease_reply *lease);
void request_hello(struct codec *codec, struct hello_request *hello);
void reply_challenge(struct codec *codec, struct challenge_reply *challenge);
void request_prove(struct codec *codec, struct prove_request *prove);
void request_renew(struct codec *codec, struct renew_request *renew);
void reply_renewal(struct codec *codec, struct renewal_reply *renewal);
void request_check_lease(struct codec *codec, struct check_lease_request *check);
void request_locate(struct codec *codec, struct locate_request *locate);
