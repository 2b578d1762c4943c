/* Pools of connections to other daemons. */
#include "server/net/peers.h"

#include "common/base/clock.h"
#include "server/loop/fiber.h"
#include "server/loop/sharing.h"
#include "server/loop/workers.h"
#include "server/net/growth.h"
#include "server/net/remote.h"
#include "server/runtime/descriptors.h"
#include "server/runtime/this_daemon.h"

#define PEER_TIMEOUT_MS 5000
#define STUCK_MS 500
#define AWAY_MEMORY_MS 10000
#define STREAMS_PER_PEER 8
#define JOBS_AT_ONCE 32 /* for one caller */
#define HELPERS_MAX 256 /* fibers that do jobs, for all callers together */

struct peer {
	struct gate gate;
	struct remote remote;
	uint64_t failed_ms; /* 0 if the last call got through */
};

static struct peer peers[TARGETS_MAX];
static struct gate calls_gate;
static unsigned helper_count;
static bool is_silent;

struct location {
	uint32_t target;
	struct address *address;
};

static int read_address(void *argument)
{
	struct location *location = argument;

	return store_read_address(this_daemon.store, location->target, location->address);
}

/* The store may be on a network file system, which must not hold up the loop. */
static int locate(const uint64_t *target, void *address)
{
	return worker_run(read_address, &(struct location){(uint32_t)*target, address});
}

int peer_locate(uint32_t target, struct address *address)
{
	if (!growth_has_target(target))
		return -EINVAL;
	return share_answer((struct question){locate, {target}}, address, sizeof(*address));
}

/* Fewer calls than descriptors are under way, so some stream is idle. */
static void make_room(void)
{
	static uint32_t turn;
	uint32_t target_count = this_daemon.target_count;
	unsigned stream_count = 0;

	assert(target_count > 0);
	for (uint32_t i = 0; i < target_count; i++)
		stream_count += peers[i].remote.stream_count;
	while (stream_count >= descriptors.peer_streams &&
	       !remote_close_an_idle_one(&peers[turn].remote))
		turn = (turn + 1) % target_count;
}

static int update_address(uint32_t target)
{
	struct remote *remote = &peers[target].remote;
	struct address address;
	int error = peer_locate(target, &address);

	if (error || address_equals(&address, &remote->address))
		return error;
	remote_cut(remote);
	remote->target = target;
	remote->timeout_ms = PEER_TIMEOUT_MS;
	remote->address = address;
	return 0;
}

static int peer_connect(uint32_t target)
{
	if (remote_is_connected(&peers[target].remote))
		return 0;

	int error = update_address(target);

	if (error || is_silent)
		return error;
	make_room();
	return remote_connect(&peers[target].remote);
}

void peers_follow_moves(void)
{
	for (uint32_t target = 0; target < this_daemon.target_count; target++)
		if (remote_waited_ms(&peers[target].remote) >= STUCK_MS)
			update_address(target);
}

void peers_fall_silent(void)
{
	is_silent = true;
	for (uint32_t target = 0; target < this_daemon.target_count; target++)
		remote_cut(&peers[target].remote);
}

static int call_once(uint32_t target, struct request *request, union reply *reply,
		     struct frame *answer)
{
	struct peer *peer = &peers[target];
	int error = peer_connect(target);
	bool was_connected = !error;

	if (is_silent)
		return -ESHUTDOWN;
	if (!error)
		error = remote_call(&peer->remote, request, reply, answer);
	/* It may only have closed an idle connection to make room. If not, the next call tells. */
	if (was_connected && (error == -ECONNRESET || error == -EPIPE))
		return error;
	if (error && !peer->failed_ms)
		log_line("target %u is away: %s", target, strerror(-error));
	if (!error && peer->failed_ms)
		log_line("target %u is back", target);
	peer->failed_ms = error ? clock_ms() : 0;
	return error;
}

int peer_call(uint32_t target, struct request *request, union reply *reply, uint32_t *blocked_on)
{
	if (!growth_has_target(target))
		return -ESTALE;

	struct peer *peer = &peers[target];
	struct frame answer = {0};
	uint64_t queued_ms = clock_ms();

	gate_enter(&peer->gate, STREAMS_PER_PEER);
	gate_enter(&calls_gate, descriptors.peer_streams);
	/* Those who queued behind a failure share it, instead of each waiting out its own. */
	bool reached =
		peer->failed_ms <= queued_ms && call_once(target, request, reply, &answer) == 0;
	gate_leave(&calls_gate);
	gate_leave(&peer->gate);

	if (!reached || answer.status == STATUS_LATER)
		*blocked_on = reached ? answer.blocked_on : target;
	return reached ? answer.status : STATUS_LATER;
}

bool peer_is_away(uint32_t target)
{
	return peers[target].failed_ms && clock_ms() - peers[target].failed_ms < AWAY_MEMORY_MS;
}

struct jobs {
	int (*run)(void *context, uint32_t index);
	void *context;
	uint32_t next, count;
	unsigned helper_count;
	int error;
	struct condition helper_left;
};

static void run_jobs(struct jobs *jobs)
{
	while (jobs->next < jobs->count) {
		int error = jobs->run(jobs->context, jobs->next++);

		if (error && (!jobs->error || jobs->error == STATUS_LATER))
			jobs->error = error;
	}
}

static void help(void *argument)
{
	struct jobs *jobs = argument;

	run_jobs(jobs);
	helper_count--;
	jobs->helper_count--;
	condition_broadcast(&jobs->helper_left);
}

/* A caller who finds no helpers does its jobs alone, so none waits for another's. */
int peers_for_each(uint32_t count, int (*job)(void *context, uint32_t index), void *context)
{
	struct jobs jobs = {job, context, .count = count};

	for (; jobs.helper_count + 1 < MIN(count, JOBS_AT_ONCE) && helper_count < HELPERS_MAX;
	     jobs.helper_count++, helper_count++)
		fiber_spawn(help, &jobs);
	run_jobs(&jobs);
	while (jobs.helper_count > 0)
		condition_wait(&jobs.helper_left, FOREVER);
	return jobs.error;
}
