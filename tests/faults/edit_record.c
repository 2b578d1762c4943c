/* Reads or replaces one record in the database of a target that is stopped.
 *
 *   edit_record FOLDER KEY [VALUE]      both in hexadecimal; without a value, prints it */
#include <err.h>
#include <rocksdb/c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In place. Returns the count of bytes. */
static size_t decode(char *text)
{
	size_t count = strlen(text) / 2;

	for (size_t i = 0; i < count; i++)
		text[i] = (char)strtoul((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
	return count;
}

int main(int argc, char **argv)
{
	char *problem = NULL;
	size_t bytes = 0;

	if (argc < 3)
		errx(1, "too few arguments");

	rocksdb_t *db = rocksdb_open(rocksdb_options_create(), argv[1], &problem);

	if (db && argc > 3) {
		rocksdb_put(db, rocksdb_writeoptions_create(), argv[2], decode(argv[2]), argv[3],
			    decode(argv[3]), &problem);
	} else if (db) {
		char *value = rocksdb_get(db, rocksdb_readoptions_create(), argv[2],
					  decode(argv[2]), &bytes, &problem);

		for (size_t i = 0; i < bytes; i++)
			printf("%02hhx", value[i]);
	}
	if (problem)
		errx(1, "%s", problem);
	rocksdb_close(db);
	return 0;
}
