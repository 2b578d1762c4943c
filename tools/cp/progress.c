/* How far a copy has come. */
#include "tools/cp/progress.h"

#include "common/base/clock.h"
#include "common/base/size.h"
#include "tools/support/output.h"

#include <inttypes.h>
#include <unistd.h>

#define BAR_WIDTH 16
#define LOG_EVERY_US 5000000

static double seconds_of(const struct progress *progress)
{
	return (double)(clock_us() - progress->began_us + 1) / 1e6;
}

static const char *rate_of(const struct progress *progress, char text[SIZE_TEXT_MAX])
{
	return size_format((uint64_t)((double)progress->bytes_copied / seconds_of(progress)), text);
}

void progress_show(struct progress *progress)
{
	char bar[4 * BAR_WIDTH + 1], passed[SIZE_TEXT_MAX], found[SIZE_TEXT_MAX],
		rate[SIZE_TEXT_MAX];
	bool is_terminal = isatty(STDERR_FILENO);
	double fraction = (double)progress->bytes_passed / (double)(progress->bytes_found + 1);

	if (!progress->is_shown ||
	    (!is_terminal && progress->shown_us && clock_us() - progress->shown_us < LOG_EVERY_US))
		return;
	progress->shown_us = clock_us();
	fprintf(stderr, "%s%s  %s of %s  %" PRIuFAST64 " of %" PRIuFAST64 " files  %s/s%s",
		is_terminal ? "\r" : "", bar_draw(fraction, BAR_WIDTH, bar),
		size_format(progress->bytes_passed, passed),
		size_format(progress->bytes_found, found),
		progress->files_copied + progress->files_skipped,
		(uint_fast64_t)progress->files_found, rate_of(progress, rate),
		is_terminal ? "\033[K" : "\n");
}

void progress_clear(const struct progress *progress)
{
	if (progress->is_shown && isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}

void progress_print_summary(const struct progress *progress)
{
	char copied[SIZE_TEXT_MAX], rate[SIZE_TEXT_MAX];
	uint64_t files = progress->files_copied, skipped = progress->files_skipped;

	printf("Copied %" PRIu64 " file%s, %s, in %.2f s (%s/s)", files, plural(files),
	       size_format(progress->bytes_copied, copied), seconds_of(progress),
	       rate_of(progress, rate));
	if (skipped > 0)
		printf("; skipped %" PRIu64 " already there", skipped);
	putchar('\n');
}
