/* What every part of the library asks of a client. api/clients.c begins and ends one. */
#include "client_lib/client.h"

#include "common/base/failure.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

uint64_t client_next_number(struct weft *client)
{
	return atomic_fetch_add_explicit(&client->last_number, 1, memory_order_relaxed) + 1;
}

void client_ask_for_tending(struct weft *client)
{
	client->files_need_tending = true;
	background_wake(&client->upkeep_thread, TEND_DELAY_US);
}

void client_log(const struct weft *client, const char *format, ...)
{
	char message[512];
	va_list arguments;

	if (!client->options.log)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	client->options.log(client->options.log_context, message);
}

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, previous;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);

	int error = -pthread_create(thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return error ? failure(error, "cannot start a thread: %s", strerror(-error)) : 0;
}
