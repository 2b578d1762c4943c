/* RocksDB, opened read-only. Whatever goes wrong is left for the target's daemon to report. */
#include "server/db/peek.h"

#include "common/base/files.h"
#include "server/db/folder.h"

#include <libgen.h>
#include <rocksdb/c.h>
#include <sys/stat.h>

#define OPEN_FILES_MAX 20

static bool read_record(rocksdb_t *db, struct key key, record_codec *describe, void *record)
{
	rocksdb_readoptions_t *options = rocksdb_readoptions_create();
	char *problem = NULL;
	size_t bytes = 0;
	char *value = rocksdb_get(db, options, (char *)key.bytes, key.length, &bytes, &problem);
	struct codec codec;

	codec_init_decoder(&codec, (struct blob){value, bytes});
	codec_require(&codec, value != NULL);
	describe(&codec, record);
	rocksdb_free(value);
	rocksdb_free(problem);
	rocksdb_readoptions_destroy(options);
	return !codec.error;
}

bool peek_record(const char *folder, struct key key, record_codec *describe, void *record)
{
	char path[PATH_MAX], *problem = NULL;
	struct stat current;

	if (path_format(path, "%s/" METADATA_FOLDER "/CURRENT", folder) ||
	    stat(path, &current) != 0 || !S_ISREG(current.st_mode))
		return false;

	rocksdb_options_t *options = rocksdb_options_create();

	rocksdb_options_set_max_open_files(options, OPEN_FILES_MAX);

	rocksdb_t *db = rocksdb_open_for_read_only(options, dirname(path), false, &problem);
	bool found = db && read_record(db, key, describe, record);

	if (db)
		rocksdb_close(db);
	rocksdb_free(problem);
	rocksdb_options_destroy(options);
	return found;
}
