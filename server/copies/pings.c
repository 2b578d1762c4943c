/* Pings have connections of their own, so that no data or sync holds them up. */
#include "server/copies/pings.h"

#include "common/base/clock.h"
#include "server/copies/role.h"
#include "server/db/space.h"
#include "server/net/peers.h"
#include "server/runtime/this_daemon.h"
#include "server/shipping/feeds.h"

#include <unistd.h>

/* A new connection is quicker than TCP's own retries, once a link is back. */
#define PING_TIMEOUT_MS 1000
#define FIRST_PINGS_EVERY_MS 20 /* so that a store starts soon after its last daemon */

struct contact {
	struct remote remote;
	struct contact *prev, *next;
};

static struct contact *contacts;
static struct condition map_changed;

static struct copy_news completed(struct copy_news news)
{
	struct disk_space disk = space_of_disk();

	news.pid = (uint32_t)getpid();
	news.disk = this_daemon.disk;
	news.free_bytes = disk.free_bytes;
	news.disk_id = disk.id;
	news.disk_bytes = disk.bytes;
	return news;
}

int handle_ping(struct call *call)
{
	struct rules *rules = role_rules();

	call->reply.news = completed(rules_answer_ping(rules, &call->request.news, clock_ms()));
	if (call->request.news.version > rules->map.version)
		role_note_event();
	return 0;
}

static void ping(struct remote *remote)
{
	struct request request = {OP_PING, .news = completed(rules_news(role_rules()))};
	uint64_t sent_ms = clock_ms();
	struct frame answer;
	union reply reply;

	if (remote_call(remote, &request, &reply, &answer) != 0 || answer.status)
		return;
	rules_take_answer(role_rules(), &reply.news, sent_ms, clock_ms());
	for (struct feed *feed = feeds; feed; feed = feed->next) {
		if (feed->remote.copy != remote->copy)
			continue;
		feed->last.free_bytes = reply.news.free_bytes;
		feed->disk_bytes = reply.news.disk_bytes;
	}
	role_note_event();
}

static void keep_pinging(void *argument)
{
	struct contact *contact = argument;
	struct remote *remote = &contact->remote;
	const struct map_copy *copy;

	while ((copy = map_find(&role_rules()->map, remote->copy))) {
		uint64_t version = role_rules()->map.version;
		bool is_starting = !this_daemon.serving_ms && uptime_ms() < SILENCE_MS / 3;

		remote->address = copy->address;
		if (copy->address.port)
			ping(remote);
		if (version == role_rules()->map.version)
			condition_wait(&map_changed,
				       (is_starting ? FIRST_PINGS_EVERY_MS : PING_EVERY_MS) *
					       1000ULL);
	}
	remote_cut(remote);
	DL_DELETE(contacts, contact);
	free(contact);
}

static bool has_contact(uint32_t id)
{
	const struct contact *contact;

	DL_FOREACH(contacts, contact)
		if (contact->remote.copy == id)
			break;
	return contact;
}

static struct remote remote_of(const struct map_copy *copy)
{
	return (struct remote){this_daemon.target, copy->id, PING_TIMEOUT_MS, copy->address};
}

void pings_follow_map(void)
{
	const struct map *map = &role_rules()->map;

	for (const struct map_copy *copy = map->copies; copy < map->copies + map->count; copy++) {
		if (copy->id == this_daemon.copy || has_contact(copy->id))
			continue;

		struct contact *contact = allocate(sizeof(*contact));

		contact->remote = remote_of(copy);
		DL_APPEND(contacts, contact);
		fiber_spawn(keep_pinging, contact);
	}
	condition_broadcast(&map_changed);
}

static int stop_one(void *map, uint32_t index)
{
	struct remote remote = remote_of(&((struct map *)map)->copies[index]);

	if (remote.copy != this_daemon.copy)
		(void)!remote_call(&remote, &(struct request){OP_STOP}, &(union reply){0},
				   &(struct frame){0});
	remote_cut(&remote);
	return 0;
}

void pings_stop_others(void)
{
	struct map map = role_rules()->map;

	peers_for_each(map.count, stop_one, &map);
}
