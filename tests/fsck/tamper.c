/* Damages a running store that has no other clients, by sending its daemons senseless repairs.
 *
 *   tamper STORE set INODE FIELD VALUE          changes a field of an inode
 *   tamper STORE copy INODE NUMBER              stores an inode again, under another number
 *   tamper STORE forget INODE                   removes an inode and its values
 *   tamper STORE strip INODE                    removes only its values
 *   tamper STORE acl INODE TEXT                 stores any bytes, or none, as its default ACL
 *   tamper STORE enter DIRECTORY NAME INODE TYPE
 *   tamper STORE remove DIRECTORY NAME
 *   tamper STORE drop TARGET INODE              removes an object, and sets its file aside
 *   tamper STORE miscount TARGET
 *   tamper STORE prepare TARGET INODE           holds an inode for a coordinator that is nowhere
 *   tamper STORE exclude                        keeps other clients out until its input ends */
#include "client_lib/net/call.h"
#include "common/base/failure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BUSY_TRIES 500

static struct weft *client;
static char **words;

static uint64_t number(int index)
{
	return strtoull(words[index], NULL, 0);
}

static union reply ask(uint32_t target, struct request request)
{
	for (int tries = 1;; tries++) {
		struct call call;

		call_init(&call, client, target, request);

		int error = calls_run(&call);
		union reply reply = call.reply;

		call_fini(&call);
		if (!error)
			return reply;
		if (error != -EBUSY || tries == BUSY_TRIES) {
			fprintf(stderr, "%s: %s\n", operation_name(request.operation),
				failure_text(error));
			exit(EXIT_FAILURE);
		}
		usleep(10000); /* the last client has yet to be seen to have gone */
	}
}

static struct inspection exclude_others(uint32_t target)
{
	return ask(target, (struct request){OP_INSPECT, .inspect = {true}}).inspection;
}

static void send_repair(uint32_t target, struct repair repair)
{
	struct codec body;

	exclude_others(target);
	codec_init_encoder(&body, FRAME_BODY_BYTES_MAX);
	codec_repair(&body, &repair);
	ask(target, (struct request){OP_REPAIR, .repairs = codec_output(&body)});
	codec_fini(&body);
}

static struct inode get_inode(void)
{
	return ask(inode_home(number(0)), (struct request){OP_GET_INODE, number(0)}).node.inode;
}

static void put_inode(struct inode inode)
{
	send_repair(inode_home(inode.number),
		    (struct repair){REPAIR_PUT_INODE, inode.number, .inode = inode});
}

static void set(void)
{
	struct inode inode = get_inode();

#define SET(field) (inode.field = strcmp(words[1], #field) == 0 ? number(2) : inode.field)
	SET(mode);
	SET(links);
	SET(size);
	SET(parent);
	SET(entry_count);
	SET(xattr_count);
	SET(flags);
	SET(object_bound);
	SET(epoch);
	SET(gid);
	SET(policy.object_count);
	SET(part_count);
	inode.flags &= ~(uint32_t)INODE_SPREAD;
	inode.flags |= inode.part_count ? INODE_SPREAD : 0;
	put_inode(inode);
}

static void copy(void)
{
	struct inode inode = get_inode();

	inode.number = number(1);
	put_inode(inode);
}

static void forget(void)
{
	send_repair(inode_home(number(0)), (struct repair){REPAIR_DROP_INODE, number(0)});
}

static void strip(void)
{
	struct inode inode = get_inode();

	forget();
	put_inode(inode);
}

static void put_acl(void)
{
	send_repair(inode_home(number(0)),
		    (struct repair){REPAIR_PUT_DEFAULT_ACL, number(0),
				    .default_acl = {words[1], strlen(words[1])}});
}

static void change_entry(enum repair_kind kind, struct referent referent)
{
	struct repair repair = {kind, number(0), .entry.referent = referent};

	snprintf(repair.entry.name, sizeof(repair.entry.name), "%s", words[1]);
	send_repair(inode_home(number(0)), repair);
}

static void enter(void)
{
	change_entry(REPAIR_PUT_ENTRY, (struct referent){number(2), number(3)});
}

static void remove_entry(void)
{
	change_entry(REPAIR_DROP_ENTRY, (struct referent){0});
}

static void drop(void)
{
	send_repair(number(0), (struct repair){REPAIR_DROP_OBJECT, number(1)});
}

static void miscount(void)
{
	struct inspection found = exclude_others(number(0)), wrong = found;

	wrong.inodes += 7;
	send_repair(number(0), (struct repair){REPAIR_TOTALS, .totals = {found, wrong}});
}

static void prepare(void)
{
	struct change_request change = {{random_id(), TARGETS_MAX - 1, .step_count = 1,
					 .steps = {{STEP_LINKS, number(1)}}}};

	client->id = 0; /* as a daemon has */
	ask(number(0), (struct request){OP_PREPARE, .change = &change});
}

static void keep_others_out(void)
{
	for (uint32_t target = 0; target < client->store->target_count; target++)
		exclude_others(target);
	puts("alone");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
}

static const struct command {
	const char *name;
	int word_count;
	void (*run)(void);
} commands[] = {
	{"set", 3, set},         {"copy", 2, copy},
	{"forget", 1, forget},   {"strip", 1, strip},
	{"enter", 4, enter},     {"remove", 2, remove_entry},
	{"drop", 2, drop},       {"miscount", 1, miscount},
	{"prepare", 2, prepare}, {"exclude", 0, keep_others_out},
	{"acl", 2, put_acl},
};

int main(int argc, char **argv)
{
	for (const struct command *command = commands; command < commands + ARRAY_LENGTH(commands);
	     command++)
		if (argc == 3 + command->word_count && strcmp(argv[2], command->name) == 0 &&
		    weft_connect(argv[1], NULL, &client) == 0) {
			words = argv + 3;
			command->run();
			weft_disconnect(client);
			return EXIT_SUCCESS;
		}
	fputs("tamper: no such command, or no such store\n", stderr);
	return EXIT_FAILURE;
}
