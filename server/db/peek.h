/* Reading a database that this process does not serve. */
#pragma once

#include "server/db/db.h"

/* Reads one record of the target in a folder, as RocksDB has it: the journal is left out. Writes
 * nothing, and may be used while a daemon runs. Returns false if the record cannot be had. */
bool peek_record(const char *folder, struct key key, record_codec *describe, void *record);
