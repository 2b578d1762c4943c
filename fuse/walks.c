/* Files are fetched in the order of the listing. A program may have another, so a directory in
 * which it opens file after file has some fetched on trust. More are earned by using them. */
#include "fuse/walks.h"

#include "common/base/clock.h"
#include "fuse/batches.h"
#include "fuse/entries.h"
#include "fuse/pages.h"
#include "fuse/spares.h"

#include <string.h>

#define WALKS_MAX 16
#define PAUSE_US 1000000 /* after which a walk begins again */
#define TRUSTED_FOR_EACH_OPEN 8
#define TRUSTED_MAX 4096 /* in one walk */
#define EARNED_FOR_EACH_USE 2

struct walk {
	uint64_t directory;
	uint64_t last_us;
	unsigned opens, trusted;

	/* The batch of the listing that it has reached */
	uint64_t numbers[LISTING_BATCH_ENTRIES];
	size_t next, count;
	uint64_t cookie;
	bool is_last;
};

struct choice {
	uint64_t numbers[FETCH_FILES_MAX];
	size_t count;
	uint64_t bytes;
	struct asked asked;
	uint64_t wanted; /* now, and not ahead */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct walk walks[WALKS_MAX];
static atomic_uint earned;

void walks_note_use(void)
{
	if (earned < FETCH_FILES_MAX)
		earned += EARNED_FOR_EACH_USE;
}

static struct walk *find_walk(uint64_t directory)
{
	struct walk *walk = walks;
	uint64_t now_us = clock_us();

	for (size_t i = 1; i < WALKS_MAX && walk->directory != directory; i++)
		if (walks[i].directory == directory || walks[i].last_us < walk->last_us)
			walk = &walks[i];
	if (walk->directory != directory || now_us - walk->last_us > PAUSE_US)
		*walk = (struct walk){directory};
	walk->last_us = now_us;
	return walk;
}

/* Without the directory's lease, a listing would be a request each time. */
static void list_more(struct walk *walk)
{
	struct listing listing = {mount.client, walk->directory};

	walk->next = walk->count = 0;
	walk->is_last = !entries_version(walk->directory) ||
			batches_fetch(&listing, walk->cookie) != 0 || listing.complete;
	for (size_t i = 0; i < listing.count; i++) {
		walk->cookie = listing.entries[i].cookie;
		if (S_ISREG(listing.entries[i].referent.type))
			walk->numbers[walk->count++] = listing.entries[i].referent.inode;
	}
	listing_fini(&listing);
}

static bool is_small(const struct inode *inode)
{
	return S_ISREG(inode->mode) && inode->size > 0 && inode->size <= SMALL_FILE_BYTES_MAX;
}

static void consider(struct choice *choice, uint64_t number)
{
	struct inode inode;

	if (number == choice->wanted || !nodes_get_cached(number, &inode, &(double){0}) ||
	    !is_small(&inode) || pages_may_be_current(number) || spares_have(number))
		return;
	choice->numbers[choice->count++] = number;
	choice->bytes += inode.size;
}

/* It gets at most one more batch of the listing. */
static void choose_next(struct walk *walk, struct choice *choice)
{
	bool trusts = walk->opens++ > 0 && walk->trusted < TRUSTED_MAX;
	unsigned on_trust = trusts ? TRUSTED_FOR_EACH_OPEN : 0;
	size_t limit = MIN(1 + on_trust + earned, FETCH_FILES_MAX);

	for (bool may_list = true;
	     choice->count < limit && choice->bytes + SMALL_FILE_BYTES_MAX <= FETCH_BYTES_MAX;) {
		if (walk->next < walk->count) {
			consider(choice, walk->numbers[walk->next++]);
		} else if (may_list && !walk->is_last) {
			list_more(walk);
			may_list = false;
		} else {
			break;
		}
	}
	on_trust = MIN(on_trust, (unsigned)choice->count - 1);
	walk->trusted += on_trust;
	earned -= (unsigned)choice->count - 1 - on_trust;
}

static void take(void *context, struct weft_file *file, const struct fetched_file *fetched)
{
	const struct choice *choice = context;
	struct spare_file spare = {file, .is_ahead = fetched->inode.number != choice->wanted};

	if (fetched->has_contents) {
		spare.contents =
			mount_reallocate(NULL, sizeof(*spare.contents) + fetched->contents.bytes);
		*spare.contents = (struct contents){choice->asked, fetched->contents.bytes};
		memcpy(spare.contents->data, fetched->contents.data, fetched->contents.bytes);
	}
	if (nodes_put(&fetched->inode, choice->asked) < 0 || !spares_keep(spare))
		spare_file_close(spare);
}

/* Those that have the same home as the first. */
static int fetch_some(struct choice *choice)
{
	uint64_t numbers[FETCH_FILES_MAX];
	uint32_t home = inode_home(choice->numbers[0]);
	size_t count = 0, left = 0;

	for (size_t i = 0; i < choice->count; i++)
		if (inode_home(choice->numbers[i]) == home)
			numbers[count++] = choice->numbers[i];
		else
			choice->numbers[left++] = choice->numbers[i];
	choice->count = left;
	choice->asked = nodes_ask(numbers[0]);
	return small_files_fetch(mount.client, numbers, count, take, choice);
}

int walks_fetch(const struct inode *inode)
{
	struct choice choice = {{inode->number}, 1, inode->size, .wanted = inode->number};
	uint64_t directory = entries_directory_of(inode->number);

	if (!is_small(inode) || nodes_count_use(inode->number, USE_OPEN, 0) > 0)
		return 0;
	/* Another thread may be waiting for a listing. */
	if (directory && pthread_mutex_trylock(&mutex) == 0) {
		choose_next(find_walk(directory), &choice);
		pthread_mutex_unlock(&mutex);
	}

	int error = fetch_some(&choice);

	while (!error && choice.count > 0 && fetch_some(&choice) == 0)
		continue;
	return error == -ENOSYS ? 0 : error;
}
