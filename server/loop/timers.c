/* A binary heap, whose places count from 1. */
#include "server/loop/timers.h"

#include "server/runtime/this_daemon.h"

static struct timer **heap;
static size_t count, capacity;

static void put(struct timer *timer, size_t place)
{
	heap[place] = timer;
	timer->place = place;
}

/* Puts a timer into a vacant place, or as far above or below it as its deadline asks. */
static void settle(struct timer *timer, size_t place)
{
	for (; place > 1 && heap[place / 2]->deadline_us > timer->deadline_us; place /= 2)
		put(heap[place / 2], place);
	for (size_t child; (child = 2 * place) <= count; place = child) {
		child += child < count && heap[child + 1]->deadline_us < heap[child]->deadline_us;
		if (heap[child]->deadline_us >= timer->deadline_us)
			break;
		put(heap[child], place);
	}
	put(timer, place);
}

void timer_set(struct timer *timer, uint64_t deadline_us)
{
	if (++count >= capacity) {
		capacity = 2 * count;
		heap = reallocarray(heap, capacity, sizeof(struct timer *));
		if (!heap)
			die("out of memory");
	}
	timer->deadline_us = deadline_us;
	settle(timer, count);
}

void timer_cancel(struct timer *timer)
{
	if (timer->place == 0)
		return;

	struct timer *last = heap[count--];

	if (last != timer)
		settle(last, timer->place);
	timer->place = 0;
}

struct timer *timers_soonest(void)
{
	return count > 0 ? heap[1] : NULL;
}
