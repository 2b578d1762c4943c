/* What a mirror remembers of its source: a tree of names, each with the version last sent. One
 * thread owns the tree. While a file is being copied, its entry is the copying thread's. */
#pragma once

#include "tools/cp/volume.h"

struct known_file;

/* Returns NULL if memory ran out. */
struct known_file *known_file_new(const char *name);

/* Finds or adds an entry that the listing under way has come to. Returns 0, -ENOMEM, or -EEXIST if
 * it has come to that name before, as it may when a file is replaced. */
MUST_CHECK int known_file_meet(struct known_file *folder, const char *name,
			       struct known_file **entry);

void known_file_free(struct known_file *file);

/* Ends a listing. An entry is forgotten when two whole ones in a row have missed it: what took its
 * place may have come too late for the first. Returns whether this was the first for any. */
bool known_file_end_listing(struct known_file *folder, bool is_whole);

/* Whether the folder's copy may have entries that it has not. Forgetting one sets this. */
bool known_file_has_extras(const struct known_file *folder);
void known_file_set_extras(struct known_file *folder, bool has_extras);

bool known_file_has_entry(const struct known_file *folder, const char *name);

/* Takes this version to be out, unless known_file_fail() follows. */
void known_file_send(struct known_file *file, const struct file_info *file_info);

/* No version is out. text is why, or NULL if the next round may simply try again. Returns whether
 * the text is news. */
bool known_file_fail(struct known_file *file, const char *text);

bool known_file_is_out(const struct known_file *file, const struct file_info *file_info);

/* Why this version could not be sent, or NULL. */
const char *known_file_failure(const struct known_file *file, const struct file_info *file_info);
