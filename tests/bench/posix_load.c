/* Times one load of plain system calls, from the first open to the last close. Whatever is read is
 * compared with what was written, within the timing. */
#include "measure.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define SMALL_FILE_BYTES 3901
#define LOG_LINE_BYTES 80

static char *noise;
static char *buffer;

/* Each block of a stream, and each small file, is another window on the noise. */
static const char *content_of(size_t number)
{
	return noise + number * 64 % MIB;
}

static int open_file(const char *path, int flags)
{
	int fd = open(path, flags, 0644);

	if (fd < 0)
		err(1, "cannot open %s", path);
	return fd;
}

static void close_file(int fd)
{
	if (close(fd) != 0)
		err(1, "cannot close");
}

static void put(int fd, const char *data, size_t bytes)
{
	if (write(fd, data, bytes) != (ssize_t)bytes)
		err(1, "cannot write");
}

static void expect(ssize_t bytes_read, const char *data, size_t bytes)
{
	if (bytes_read < 0)
		err(1, "cannot read");
	if ((size_t)bytes_read != bytes || memcmp(buffer, data, bytes) != 0)
		errx(1, "wrong data");
}

/* Returns the descriptor, still open. */
static int write_blocks(const char *path, int flags, size_t count, size_t block_bytes)
{
	int fd = open_file(path, flags | O_CREAT | O_TRUNC);

	for (size_t block = 0; block < count; block++)
		put(fd, content_of(block), block_bytes);
	return fd;
}

/* Likewise. */
static int read_blocks(const char *path, int flags, size_t count, size_t block_bytes)
{
	int fd = open_file(path, flags);

	for (size_t block = 0; block < count; block++)
		expect(read(fd, buffer, block_bytes), content_of(block), block_bytes);
	return fd;
}

static void write_stream(const char *path, size_t count)
{
	close_file(write_blocks(path, O_WRONLY, count, MIB));
}

static void read_stream(const char *path, size_t count)
{
	close_file(read_blocks(path, O_RDONLY, count, MIB));
}

static void write_stream_rdwr(const char *path, size_t count)
{
	close_file(write_blocks(path, O_RDWR, count, MIB));
}

static void read_stream_rdwr(const char *path, size_t count)
{
	close_file(read_blocks(path, O_RDWR, count, MIB));
}

static void write_stream_synced(const char *path, size_t count)
{
	int fd = write_blocks(path, O_WRONLY, count, MIB);

	if (fsync(fd) != 0)
		err(1, "cannot sync");
	close_file(fd);
}

static void append_log(const char *path, size_t count)
{
	close_file(write_blocks(path, O_WRONLY | O_APPEND, count, LOG_LINE_BYTES));
}

static void read_log(const char *path, size_t count)
{
	int fd = read_blocks(path, O_RDONLY, count, LOG_LINE_BYTES);

	expect(read(fd, buffer, 1), noise, 0);
	close_file(fd);
}

/* Cuts a stream's file into as many parts as there are reads, and reads one page of each, in
 * random order. So no page is read twice. */
static void read_randomly(const char *path, size_t count)
{
	int fd = open_file(path, O_RDONLY);
	size_t pages_a_part = lseek(fd, 0, SEEK_END) / PAGE_BYTES / count;
	size_t *parts = calloc(count, sizeof(*parts));

	if (!parts || pages_a_part == 0)
		errx(1, "too many reads");
	for (size_t i = 0; i < count; i++) {
		size_t other = random() % (i + 1);

		parts[i] = parts[other];
		parts[other] = i;
	}
	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	for (size_t i = 0; i < count; i++) {
		size_t offset = (parts[i] * pages_a_part + random() % pages_a_part) * PAGE_BYTES;

		expect(pread(fd, buffer, PAGE_BYTES, (off_t)offset),
		       content_of(offset / MIB) + offset % MIB, PAGE_BYTES);
	}
	close_file(fd);
	free(parts);
}

static void create_empty(const char *path, size_t number)
{
	(void)number;
	close_file(open_file(path, O_WRONLY | O_CREAT));
}

static void stat_file(const char *path, size_t number)
{
	struct stat status;

	(void)number;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		err(1, "cannot stat %s", path);
}

static void remove_file(const char *path, size_t number)
{
	(void)number;
	if (unlink(path) != 0)
		err(1, "cannot remove %s", path);
}

static void write_small(const char *path, size_t number)
{
	int fd = open_file(path, O_WRONLY | O_CREAT);

	put(fd, content_of(number), SMALL_FILE_BYTES);
	close_file(fd);
}

static void read_small(const char *path, size_t number)
{
	int fd = open_file(path, O_RDONLY);

	expect(read(fd, buffer, PAGE_BYTES), content_of(number), SMALL_FILE_BYTES);
	close_file(fd);
}

/* The limit for anything that crosses the network: a child sends, and this process receives. */
static void stream_over_tcp(const char *unused, size_t count)
{
	struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t length = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0), fd;

	(void)unused;
	if (bind(listener, (struct sockaddr *)&address, length) || listen(listener, 1) ||
	    getsockname(listener, (struct sockaddr *)&address, &length))
		err(1, "cannot listen");
	if (fork() == 0) {
		fd = socket(AF_INET, SOCK_STREAM, 0);
		if (connect(fd, (struct sockaddr *)&address, length))
			err(1, "cannot connect");
		for (size_t block = 0; block < count; block++)
			put(fd, content_of(block), MIB);
		_exit(0);
	}
	fd = accept(listener, NULL, NULL);
	for (size_t block = 0; block < count; block++)
		if (recv(fd, buffer, MIB, MSG_WAITALL) != (ssize_t)MIB)
			err(1, "cannot receive");
	wait(NULL);
}

/* A load runs once on a file, or on each of many files in a directory. */
static const struct load {
	const char *name;
	size_t bytes_an_operation;
	void (*once)(const char *path, size_t count);
	void (*on_each)(const char *path, size_t number);
} loads[] = {
	{"write-stream", MIB, write_stream, NULL},
	{"read-stream", MIB, read_stream, NULL},
	{"write-stream-rdwr", MIB, write_stream_rdwr, NULL},
	{"read-stream-rdwr", MIB, read_stream_rdwr, NULL},
	{"write-stream-synced", MIB, write_stream_synced, NULL},
	{"append-log", LOG_LINE_BYTES, append_log, NULL},
	{"read-log", LOG_LINE_BYTES, read_log, NULL},
	{"read-randomly", PAGE_BYTES, read_randomly, NULL},
	{"tcp", MIB, stream_over_tcp, NULL},
	{"create", 0, NULL, create_empty},
	{"stat", 0, NULL, stat_file},
	{"remove", 0, NULL, remove_file},
	{"write-small", SMALL_FILE_BYTES, NULL, write_small},
	{"read-small", SMALL_FILE_BYTES, NULL, read_small},
};

static void run_load(const struct load *load, const char *path, size_t count, size_t first)
{
	double start = seconds_now();
	char name[4096];

	if (load->once)
		load->once(path, count);
	for (size_t number = first; load->on_each && number < first + count; number++) {
		snprintf(name, sizeof(name), "%s/file.%zu", path, number);
		load->on_each(name, number);
	}
	print_result(count, count * load->bytes_an_operation, seconds_now() - start);
}

int main(int argc, char **argv)
{
	size_t count = argc == 4 || argc == 5 ? strtoull(argv[3], NULL, 10) : 0;
	size_t first = argc == 5 ? strtoull(argv[4], NULL, 10) : 0;

	noise = noise_new(2 * MIB);
	buffer = noise_new(MIB);
	for (size_t i = 0; count > 0 && i < sizeof(loads) / sizeof(loads[0]); i++) {
		if (strcmp(argv[1], loads[i].name) == 0) {
			run_load(&loads[i], argv[2], count, first);
			return 0;
		}
	}
	errx(2, "usage: posix_load LOAD PATH COUNT [NUMBER_OF_FIRST_FILE]");
}
