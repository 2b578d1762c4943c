/* The daemon's identity, and the ways in which it ends early. */
#include "server/runtime/this_daemon.h"

#include "common/base/buffer.h"

#include "common/base/clock.h"
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct this_daemon this_daemon;

uint64_t uptime_ms(void)
{
	return clock_ms() - this_daemon.started_ms + 1;
}

void die(const char *format, ...)
{
	char message[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	log_line("cannot go on: %s", message);
	_exit(EXIT_FAILURE);
}

void *allocate(size_t bytes)
{
	void *memory = calloc(1, MAX(bytes, 1));

	if (!memory)
		die("out of memory");
	return memory;
}

void *allocate_buffer(size_t bytes)
{
	void *buffer = buffer_new(bytes);

	if (!buffer)
		die("out of memory");
	return buffer;
}

void crash_point(const char *name)
{
#ifdef WEFT_CRASH_POINTS
	char trigger[2 * PATH_MAX];

	snprintf(trigger, sizeof(trigger), "%s/crash/%s", this_daemon.store->path, name);
	if (unlink(trigger) == 0) {
		log_line("crashing at %s", name);
		raise(SIGKILL);
	}
#else
	(void)name;
#endif
}

bool pause_is_wanted(const char *name)
{
#ifdef WEFT_CRASH_POINTS
	char trigger[2 * PATH_MAX];

	snprintf(trigger, sizeof(trigger), "%s/pause/%s", this_daemon.store->path, name);
	return truncate(trigger, 0) == 0; /* which tells the test that it was reached */
#else
	(void)name;
	return false;
#endif
}
