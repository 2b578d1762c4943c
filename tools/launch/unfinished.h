/* What a command is in the middle of, noted in the store so that the next can finish the job if
 * this one is killed. Where the store cannot be written, nothing is
 * noted. */
#pragma once

#include "common/store/store.h"

/* A start whose ranks meet in that folder. */
void unfinished_note_start(const struct store *store, const char *meeting);
void unfinished_forget_start(const struct store *store);

/* Returns whether a start is noted. If so, its ranks have by then finished it or undone it, unless
 * they took longer than timeout_ms. */
bool unfinished_call_off_start(const struct store *store, uint32_t timeout_ms);

/* A check, for which alone the daemons run. */
void unfinished_note_check(const struct store *store);
void unfinished_forget_check(const struct store *store);
bool unfinished_has_check(const struct store *store);
