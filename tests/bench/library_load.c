/* Times libweft's datatype I/O. A file is covered by pairs of calls, of which the first takes the
 * even runs of a stretch and the second the odd ones. A run of 0 means contiguous calls instead.
 * Only the calls are timed, since none works ahead or behind. Reads are checked between them. */
#include "measure.h"

#include <stdbool.h>
#include <string.h>
#include <weft.h>

#define CALL_BYTES (64 * MIB)
#define CALLS_MAX 4096
#define WINDOW_STEP 256 /* each call's data is another window on the noise */

struct load {
	struct weft_file *file;
	struct weft_type *every_other_run; /* NULL for contiguous calls */
	size_t run_bytes;
	bool writing;
};

static int64_t check(int64_t result)
{
	if (result < 0)
		errx(1, "%s", weft_explain((int)result));
	return result;
}

static int64_t transfer(const struct load *load, size_t call, char *data)
{
	struct weft_view view = {call % 2 * load->run_bytes, load->every_other_run};

	if (!view.type && load->writing)
		return weft_write(load->file, data, CALL_BYTES, call * CALL_BYTES);
	if (!view.type)
		return weft_read(load->file, data, CALL_BYTES, call * CALL_BYTES);
	if (load->writing)
		return weft_write_typed(load->file, data, CALL_BYTES, NULL, &view,
					call / 2 * CALL_BYTES);
	return weft_read_typed(load->file, data, CALL_BYTES, NULL, &view, call / 2 * CALL_BYTES);
}

static void run_load(const struct load *load, size_t calls)
{
	char *noise = noise_new(CALL_BYTES + CALLS_MAX * WINDOW_STEP);
	char *buffer = load->writing ? NULL : noise_new(CALL_BYTES);
	double seconds = 0;

	for (size_t call = 0; call < calls; call++) {
		char *content = noise + (calls - call) * WINDOW_STEP;
		double start = seconds_now();
		size_t moved = check(transfer(load, call, buffer ? buffer : content));

		seconds += seconds_now() - start;
		if (moved != CALL_BYTES || (buffer && memcmp(buffer, content, CALL_BYTES) != 0))
			errx(1, "wrong data");
	}
	print_result(calls, calls * CALL_BYTES, seconds);
	free(buffer);
	free(noise);
}

int main(int argc, char **argv)
{
	size_t calls = argc == 6 ? strtoull(argv[5], NULL, 10) : 0;
	struct load load = {0};
	struct weft_type *run;
	struct weft *client;

	if (calls == 0 || calls > CALLS_MAX)
		errx(2, "usage: library_load STORE PATH write|read RUN_BYTES CALLS");
	load.writing = strcmp(argv[3], "write") == 0;
	load.run_bytes = strtoull(argv[4], NULL, 10);
	if (load.run_bytes > 0) {
		check(weft_type_bytes(load.run_bytes, &run));
		check(weft_type_resized(run, 0, 2 * (int64_t)load.run_bytes,
					&load.every_other_run));
		weft_type_free(run);
	}

	check(weft_connect(argv[1], NULL, &client));
	check(weft_open(client, argv[2], O_RDWR | O_CREAT, 0644, NULL, &load.file));
	run_load(&load, calls);
	check(weft_close(load.file));
	weft_disconnect(client);
	return 0;
}
