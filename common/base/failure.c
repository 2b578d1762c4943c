/* The words behind an errno. */
#include "common/base/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MESSAGE_BYTES_MAX 1024

static __thread int recorded_error;
static __thread char recorded_message[MESSAGE_BYTES_MAX];

int failure(int error, const char *format, ...)
{
	char message[MESSAGE_BYTES_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	memcpy(recorded_message, message, strlen(message) + 1);
	recorded_error = error;
	return error;
}

const char *failure_text(int error)
{
	if (error != 0 && error == recorded_error)
		return recorded_message;
	return strerror(-error);
}

void failure_clear(void)
{
	recorded_error = 0;
}
