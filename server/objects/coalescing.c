/* A connection is a member from its request's first window with gaps to the request's end, and for
 * a moment afterwards if it has had company. A window waits until others fill its gaps, or no
 * member is close behind. So the hindmost never waits. */
#include "server/objects/coalescing.h"

#include "common/base/clock.h"
#include "server/objects/wait_budget.h"

#define MEMBERS_MAX 32
#define CLOSE_BYTES (8 * MIB)

/* A few time slices, since the sender may have lost its processor. */
#define SILENT_US 10000

struct member {
	const struct stream *stream; /* only compared: it may be gone */
	uint64_t inode;
	bool writing;
	bool has_company; /* in this request */
	bool had_company; /* in an earlier one */
	bool between_requests;
	uint64_t high; /* of its last window */
	uint64_t seen_us;
	struct window *window; /* until that has been moved */
};

static struct member members[MEMBERS_MAX];
static struct condition members_changed;

#define FOR_EACH_MEMBER() \
	for (struct member *member = members; member < members + MEMBERS_MAX; member++)

static struct member *find_member(const struct stream *stream)
{
	FOR_EACH_MEMBER()
		if (member->stream == stream)
			return member;
	return NULL;
}

/* When it stops counting, unless it is heard from. */
static uint64_t expiry_us(const struct member *member, uint64_t now_us)
{
	return (member->window ? now_us : member->seen_us) + SILENT_US;
}

static struct member *find_vacancy(void)
{
	uint64_t now_us = clock_us();

	FOR_EACH_MEMBER()
		if (expiry_us(member, now_us) <= now_us)
			return member;
	return NULL;
}

static bool goes_along(const struct member *member, const struct window *window)
{
	return member->inode == window->object->inode && member->writing == window->writing;
}

/* Returns NULL if there is no room. */
static struct member *join(struct window *window)
{
	struct member *member = find_member(window->call->stream);

	if (!member || !goes_along(member, window)) {
		member = member ? member : find_vacancy();
		if (!member)
			return NULL;
		*member = (struct member){window->call->stream, window->object->inode,
					  window->writing};
	}
	member->between_requests = false;
	member->high = window->high;
	member->window = window;
	condition_broadcast(&members_changed);
	return member;
}

static uint64_t overlap_bytes(const struct window *one, const struct window *other)
{
	uint64_t low = MAX(one->low, other->low), high = MIN(one->high, other->high);

	return high - MIN(low, high);
}

static bool is_company(const struct member *member, const struct window *window)
{
	const struct window *other = member->window;

	return other && other != window && goes_along(member, window) &&
	       overlap_bytes(other, window) > 0;
}

static bool is_filled(const struct window *window)
{
	uint64_t bytes = window->packed_bytes;

	FOR_EACH_MEMBER()
		if (is_company(member, window))
			bytes += member->window->packed_bytes;
	return bytes >= window->high - window->low;
}

/* Until when those who are close behind count; 0 if there are none. Only a request that has yet to
 * meet its old company waits for their next requests. Later, they may be waiting for its end. */
static uint64_t expected_until_us(const struct member *waiter, uint64_t now_us)
{
	const struct window *window = waiter->window;
	bool expects_requests = waiter->had_company && !waiter->has_company;
	uint64_t until_us = 0;

	FOR_EACH_MEMBER()
		if (goes_along(member, window) && member->high <= window->low &&
		    window->low - member->high <= CLOSE_BYTES &&
		    (!member->between_requests || expects_requests))
			until_us = MAX(until_us, expiry_us(member, now_us));
	return until_us;
}

static void await_company(const struct member *member, const struct window *window)
{
	struct wait_budget *wait_budget = wait_budget_of(window->object->inode);
	uint64_t deadline_us = clock_us() + wait_budget_left_us(wait_budget);

	while (!window->moved && !is_filled(window)) {
		uint64_t now_us = clock_us();
		uint64_t until_us = MIN(expected_until_us(member, now_us), deadline_us);

		if (until_us <= now_us ||
		    !wait_budget_wait(wait_budget, &members_changed, until_us - now_us))
			break;
	}
}

/* Needs the object's lock, which keeps the other windows where they are. */
static int move_with_company(struct window *window)
{
	uint64_t spared_bytes = 0;

	window->next = NULL;
	FOR_EACH_MEMBER()
		if (is_company(member, window)) {
			LL_APPEND(window, member->window);
			spared_bytes += overlap_bytes(member->window, window);
		}
	if (window->next)
		windows_try_together(window);

	int error = window->moved ? 0 : window_move(window);

	FOR_EACH_MEMBER()
		if (member->window && (member->window == window || member->window->moved)) {
			member->has_company |= window->moved;
			member->window = NULL;
			member->seen_us = clock_us();
		}
	if (window->moved)
		wait_budget_earn(wait_budget_of(window->object->inode), spared_bytes);
	condition_broadcast(&members_changed);
	return error;
}

int coalescing_move(struct window *window)
{
	window->moved = false;

	const struct member *member = join(window);

	if (member)
		await_company(member, window);
	if (!window->moved)
		fiber_give_way();
	if (window->moved)
		return 0;
	object_lock(window->object);

	int error = window->moved ? 0 : move_with_company(window);

	object_unlock(window->object);
	return error;
}

void coalescing_end(const struct call *call)
{
	struct member *member = find_member(call->stream);

	if (!member)
		return;
	member->between_requests = true;
	member->had_company |= member->has_company;
	member->has_company = false;
	if (!member->had_company)
		*member = (struct member){0};
	condition_broadcast(&members_changed);
}
