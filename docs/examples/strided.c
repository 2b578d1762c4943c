/* Writes a matrix as four blocks of columns, one call each, then reads it back and checks it.
 *
 *     cc strided.c -o strided $(pkg-config --cflags --libs weft)
 *     ./strided STORE [PATH]
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <weft.h>

#define ROWS 262144
#define BLOCKS 4
#define BLOCK_COLUMNS 8
#define COLUMNS (BLOCKS * BLOCK_COLUMNS)
#define BLOCK_BYTES (sizeof(double) * ROWS * BLOCK_COLUMNS)

static int64_t check(int64_t result, const char *action)
{
	if (result < 0) {
		fprintf(stderr, "strided: cannot %s: %s\n", action, weft_explain((int)result));
		exit(1);
	}
	return result;
}

static double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Each element of the matrix holds its own index in the file. */
static double value_at(size_t block, size_t index_in_block)
{
	size_t row = index_in_block / BLOCK_COLUMNS;
	size_t column = block * BLOCK_COLUMNS + index_in_block % BLOCK_COLUMNS;

	return (double)(row * COLUMNS + column);
}

/* One block of columns is a short run in every row of the file. */
static struct weft_type *block_type(void)
{
	struct weft_type *element;
	struct weft_type *block;

	check(weft_type_bytes(sizeof(double), &element), "make a type");
	check(weft_type_vector(ROWS, BLOCK_COLUMNS, COLUMNS * sizeof(double), element, &block),
	      "make a type");
	weft_type_free(element);
	return block;
}

static void report(const char *verb, double seconds, uint64_t requests)
{
	double mib = (double)(BLOCKS * BLOCK_BYTES) / (1 << 20);

	printf("%s %.0f MiB as %d runs of %zu bytes: %llu requests, %.0f MiB/s\n", verb, mib,
	       BLOCKS * ROWS, BLOCK_COLUMNS * sizeof(double), (unsigned long long)requests,
	       mib / seconds);
}

static void write_blocks(struct weft_file *file, const struct weft_type *type, double *values)
{
	uint64_t requests_before = weft_requests_sent();
	double seconds = 0;

	for (size_t block = 0; block < BLOCKS; block++) {
		struct weft_view view = {block * BLOCK_COLUMNS * sizeof(double), type};

		for (size_t i = 0; i < BLOCK_BYTES / sizeof(double); i++)
			values[i] = value_at(block, i);
		seconds -= seconds_now();
		check(weft_write_typed(file, values, BLOCK_BYTES, NULL, &view, 0), "write");
		seconds += seconds_now();
	}
	report("wrote", seconds, weft_requests_sent() - requests_before);
}

/* Returns how many elements are missing or wrong. */
static size_t read_blocks(struct weft_file *file, const struct weft_type *type, double *values)
{
	uint64_t requests_before = weft_requests_sent();
	double seconds = 0;
	size_t wrong = 0;

	for (size_t block = 0; block < BLOCKS; block++) {
		struct weft_view view = {block * BLOCK_COLUMNS * sizeof(double), type};
		size_t bytes;

		seconds -= seconds_now();
		bytes = check(weft_read_typed(file, values, BLOCK_BYTES, NULL, &view, 0), "read");
		seconds += seconds_now();
		for (size_t i = 0; i < BLOCK_BYTES / sizeof(double); i++)
			wrong += i >= bytes / sizeof(double) || values[i] != value_at(block, i);
	}
	report("read", seconds, weft_requests_sent() - requests_before);
	return wrong;
}

/* A plain read shows that the blocks have landed between each other. */
static size_t read_first_rows(struct weft_file *file, double *values)
{
	size_t bytes = check(weft_read(file, values, BLOCK_BYTES, 0), "read");
	size_t wrong = 0;

	for (size_t i = 0; i < BLOCK_BYTES / sizeof(double); i++)
		wrong += i >= bytes / sizeof(double) || values[i] != (double)i;
	return wrong;
}

int main(int argc, char **argv)
{
	static double values[ROWS * BLOCK_COLUMNS];
	const char *path = argc > 2 ? argv[2] : "/strided.dat";
	struct weft *client;
	struct weft_file *file;
	struct weft_type *type;
	size_t wrong;

	if (argc < 2 || argc > 3) {
		fprintf(stderr, "usage: strided STORE [PATH]\n");
		return 2;
	}
	check(weft_connect(argv[1], NULL, &client), "connect");
	check(weft_open(client, path, O_RDWR | O_CREAT | O_TRUNC, 0644, NULL, &file), "open");

	type = block_type();
	write_blocks(file, type, values);
	wrong = read_blocks(file, type, values) + read_first_rows(file, values);
	weft_type_free(type);

	check(weft_close(file), "close");
	weft_disconnect(client);
	if (wrong > 0) {
		fprintf(stderr, "strided: %zu elements of %s are wrong\n", wrong, path);
		return 1;
	}
	printf("verified every element of %s\n", path);
	return 0;
}
