/* Formats trace lines. */
#include "engine/trace.h"

#include "engine/error.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static bool enabled;
static int world_rank;

static void set_up(void)
{
	const char *value = getenv("WEFT_TRACE");

	enabled = value && *value && strcmp(value, "0") != 0;
	PMPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
}

/* A name must not be able to end its field, forge a line or drive a terminal. */
static void put_quoted(FILE *line, const char *text)
{
	fputc('"', line);
	for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
		if (*byte < ' ' || *byte > '~' || *byte == '"' || *byte == '\\')
			fprintf(line, "\\x%02x", *byte);
		else
			fputc(*byte, line);
	}
	fputc('"', line);
}

static void put_fields(FILE *line, const struct trace *trace)
{
	fprintf(line, "weft-trace: rank=%d call=%s file=", world_rank, trace->call);
	put_quoted(line, trace->name);
	fprintf(line, " path=%s requests=%" PRIu64 " bytes=%" PRIu64,
		trace->path ? trace->path : "none", trace->requests, trace->bytes);
	if (trace->error) {
		fputs(" error=", line);
		put_quoted(line, error_text());
	}
	fputc('\n', line);
}

void trace_print(const struct trace *trace)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	char *text;
	size_t length;

	pthread_once(&once, set_up);
	if (!enabled)
		return;

	/* Written in one piece, so that the lines of threads and ranks do not mix. */
	FILE *line = open_memstream(&text, &length);
	if (!line)
		return;
	put_fields(line, trace);
	if (fclose(line) == 0)
		fwrite(text, 1, length, stderr);
	free(text);
}
