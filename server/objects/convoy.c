/* Each connection that moves such windows has a seat, which says how far it has come. A window
 * waits until others fill its gaps, or nobody is close behind. So the hindmost never waits. */
#include "server/objects/convoy.h"

#include "client_lib/common/clock.h"

#define SEATS 32
#define CLOSE_BYTES (8 * MIB)
#define SILENT_US 10000 /* a few time slices, since the next request's sender may be descheduled \
			 */
#define WAIT_US_MAX 30000

/* Waits that run out may take one part in this many of the time, with one burst of this length. */
#define LOSS_SHARE 20
#define LOSS_BURST_US 50000

struct seat {
	const struct stream *stream; /* only compared: it may be gone */
	uint64_t inode;
	bool writing;
	uint64_t high; /* of its last window */
	uint64_t seen_us;
	struct window *window; /* until that has been moved */
};

static struct seat seats[SEATS];
static struct condition seats_changed;
static uint64_t paid_off_us; /* when the losses so far will have been made up for */

/* When a seat is given up, unless its connection is heard from. */
static uint64_t expiry_us(const struct seat *seat, uint64_t now_us)
{
	return (seat->window ? now_us : seat->seen_us) + SILENT_US;
}

/* Returns NULL if all are taken. */
static struct seat *seat_for(const struct stream *stream, uint64_t now_us)
{
	struct seat *vacant = NULL;

	for (struct seat *seat = seats; seat < seats + SEATS; seat++) {
		if (seat->stream == stream)
			return seat;
		if (expiry_us(seat, now_us) <= now_us)
			vacant = seat;
	}
	return vacant;
}

static bool goes_along(const struct seat *seat, const struct window *window)
{
	return seat->inode == window->object->inode && seat->writing == window->writing;
}

static bool is_company(const struct seat *seat, const struct window *window)
{
	const struct window *other = seat->window;

	return other && other != window && goes_along(seat, window) && other->low < window->high &&
	       window->low < other->high;
}

static bool is_filled(const struct window *window)
{
	uint64_t bytes = window->packed_bytes;

	for (const struct seat *seat = seats; seat < seats + SEATS; seat++)
		if (is_company(seat, window))
			bytes += seat->window->packed_bytes;
	return bytes >= window->high - window->low;
}

/* Until when those who are close behind count; 0 if there are none. */
static uint64_t expected_until_us(const struct window *window, uint64_t now_us)
{
	uint64_t until_us = 0;

	for (const struct seat *seat = seats; seat < seats + SEATS; seat++)
		if (goes_along(seat, window) && seat->high <= window->low &&
		    window->low - seat->high <= CLOSE_BYTES)
			until_us = MAX(until_us, expiry_us(seat, now_us));
	return until_us;
}

/* Time that several have lost together counts once. */
static void note_loss(uint64_t since_us, uint64_t now_us)
{
	static uint64_t counted_until_us;
	uint64_t lost_us = now_us - MAX(since_us, counted_until_us);

	paid_off_us = MAX(paid_off_us, now_us) + LOSS_SHARE * MIN(lost_us, WAIT_US_MAX);
	counted_until_us = now_us;
}

static void await_company(const struct window *window)
{
	uint64_t started_us = clock_us(), now_us = started_us;

	while (!window->moved && !is_filled(window) &&
	       paid_off_us <= now_us + LOSS_SHARE * LOSS_BURST_US) {
		uint64_t until_us =
			MIN(expected_until_us(window, now_us), started_us + WAIT_US_MAX);

		if (until_us <= now_us)
			return;
		condition_wait(&seats_changed, until_us - now_us);
		now_us = clock_us();
		if (now_us >= until_us && !window->moved)
			note_loss(started_us, now_us);
	}
}

/* Needs the object's lock, which keeps the other windows in their seats. */
static int move_with_company(struct window *window)
{
	window->next = NULL;
	for (const struct seat *seat = seats; seat < seats + SEATS; seat++)
		if (is_company(seat, window))
			LL_APPEND(window, seat->window);
	if (window->next)
		windows_try_together(window);

	int error = window->moved ? 0 : window_move(window);

	for (struct seat *seat = seats; seat < seats + SEATS; seat++)
		if (seat->window && (seat->window == window || seat->window->moved)) {
			seat->window = NULL;
			seat->seen_us = clock_us();
		}
	condition_broadcast(&seats_changed);
	return error;
}

int convoy_move(struct window *window)
{
	struct seat *seat = seat_for(window->call->stream, clock_us());

	window->moved = false;
	if (seat) {
		*seat = (struct seat){window->call->stream, window->object->inode, window->writing,
				      window->high, .window = window};
		condition_broadcast(&seats_changed);
		await_company(window);
	}
	if (!window->moved)
		fiber_give_way();
	if (window->moved)
		return 0;
	object_lock(window->object);

	int error = window->moved ? 0 : move_with_company(window);

	object_unlock(window->object);
	return error;
}
