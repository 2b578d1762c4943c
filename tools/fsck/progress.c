/* Redraws one line, ten times a second at most. */
#include "tools/fsck/progress.h"

#include "common/base/clock.h"
#include "tools/support/output.h"

#include <unistd.h>

#define BAR_WIDTH 32
#define REDRAW_MS 100

static struct progress {
	const char *activity; /* NULL if there is no bar */
	uint64_t done, total;
	uint64_t drawn_ms;
} progress;

void progress_begin(const char *activity, uint64_t total)
{
	progress = (struct progress){isatty(STDERR_FILENO) ? activity : NULL, 0, MAX(total, 1)};
	progress_add(0);
}

void progress_add(uint64_t done)
{
	char bar[4 * BAR_WIDTH + 1];

	progress.done += done;
	if (!progress.activity || clock_ms() - progress.drawn_ms < REDRAW_MS)
		return;
	progress.drawn_ms = clock_ms();

	double fraction = (double)MIN(progress.done, progress.total) / (double)progress.total;

	fprintf(stderr, "\r%-10s %s %3.0f%%\033[K", progress.activity,
		bar_draw(fraction, BAR_WIDTH, bar), 100 * fraction);
}

void progress_end(void)
{
	if (progress.activity)
		fputs("\r\033[K", stderr);
	progress.activity = NULL;
}
