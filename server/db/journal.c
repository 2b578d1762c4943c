/* Entries of an id, a checksum and a batch, one after another. The first bad one ends them. */
#include "server/db/journal.h"

#include "common/base/files.h"
#include "server/db/folder.h"
#include "server/runtime/this_daemon.h"

#include <fcntl.h>
#include <isa-l/crc.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOURNAL_BYTES (256 * KIB) /* RocksDB takes this much in a few milliseconds */

struct journal_entry {
	uint64_t id;
	uint32_t checksum;
	struct blob batch;
};

static int fd = -1;  /* kept open, so that NFS writes the map back when the daemon dies */
static uint8_t *map; /* NULL if there is no journal, so that each batch goes to RocksDB */
static size_t used_bytes;
static uint64_t filling;

static void codec_journal_entry(struct codec *codec, struct journal_entry *entry)
{
	codec_u64(codec, &entry->id);
	codec_u32(codec, &entry->checksum);
	codec_blob(codec, &entry->batch);
}

static uint32_t checksum_of_batch(struct blob batch, uint64_t id)
{
	return crc32_iscsi((uint8_t *)batch.data, (int)batch.bytes, (uint32_t)id);
}

static void replay_entries(struct blob contents, uint64_t id, void (*replay)(struct blob batch))
{
	struct codec entries;

	for (codec_init_decoder(&entries, contents); codec_has_more(&entries);) {
		struct journal_entry entry;

		codec_journal_entry(&entries, &entry);
		codec_require(&entries,
			      entry.id == id && entry.batch.bytes > 0 &&
				      entry.checksum == checksum_of_batch(entry.batch, id));
		if (!entries.error)
			replay(entry.batch);
	}
}

static int replay_file(uint64_t id, void (*replay)(struct blob batch))
{
	uint8_t *contents = allocate(JOURNAL_BYTES);
	ssize_t bytes = pread(fd, contents, JOURNAL_BYTES, 0);
	int error = bytes < 0 ? path_failure("read the journal in", this_daemon.path) : 0;

	if (!error)
		replay_entries((struct blob){contents, (size_t)bytes}, id, replay);
	free(contents);
	return error;
}

/* The blocks are set aside first, since a write to a map that finds no room ends in SIGBUS. A file
 * system that copies on write may still do that; the successor then gives up the ballast. */
static void map_file(void)
{
	int error = posix_fallocate(fd, 0, JOURNAL_BYTES);

	map = error ? NULL : mmap(NULL, JOURNAL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (map == MAP_FAILED) {
		error = errno;
		map = NULL;
	}
	if (error)
		log_line("running without a journal, and so more slowly: %s", strerror(error));
}

int journal_open(uint64_t id, void (*replay)(struct blob batch))
{
	fd = openat(this_daemon.folder_fd, JOURNAL_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		return path_failure("open the journal in", this_daemon.path);

	int error = replay_file(id, replay);
	if (!error)
		map_file();
	used_bytes = JOURNAL_BYTES;
	return error;
}

void journal_close(void)
{
	if (map)
		munmap(map, JOURNAL_BYTES);
	if (fd >= 0)
		close(fd);
	map = NULL;
	fd = -1;
}

bool journal_add(struct blob batch)
{
	struct journal_entry entry = {filling, checksum_of_batch(batch, filling), batch};
	struct codec encoder;

	codec_init_encoder(&encoder, map ? JOURNAL_BYTES - used_bytes : 0);
	codec_journal_entry(&encoder, &entry);
	if (!encoder.error) {
		memcpy(map + used_bytes, encoder.data, encoder.position);
		used_bytes += encoder.position;
	}
	codec_fini(&encoder);
	return !encoder.error;
}

void journal_restart(uint64_t id)
{
	filling = id;
	used_bytes = 0;
}
