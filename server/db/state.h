/* The record that says whose target this is, how it last stopped, and which inode numbers it has
 * given out. */
#pragma once

#include "common/store/store.h"
#include "layout/wire/copies.h"

/* Adds a new target's state to the batch. From generation 1 on, it starts out rebuilding. */
void state_format(uint32_t generation, uint64_t mark);

/* Reads and vets the state. Returns 0, or a negative errno with a failure(). */
MUST_CHECK int state_load(void);

/* Fails if the target in a folder can be read, and has another id than the store. Needs no daemon,
 * and changes nothing. */
MUST_CHECK int state_check_id(const struct store *store, const char *folder);

/* Vets the target, and adds to the batch that it is in use; sync that before changing anything.
 * Returns 0, or a negative errno with a failure(). */
MUST_CHECK int state_start(uint64_t rank_token);

/* Inode numbers that may have been given to files which a power cut then took. */
struct lost_numbers {
	bool is_after_cut;
	uint64_t first;
	uint64_t count;
};

/* Adds to the batch that this daemon serves the target; sync that before it does. A later
 * generation than the target's says that it is out of date, and is to be served all the same. */
struct lost_numbers state_begin_serving(uint32_t generation);

/* Records that all data is on the disk. Waits. */
void state_stop_cleanly(void);

/* Counts the starts before which commits may have been lost. */
uint64_t state_incarnation(void);

uint64_t state_verifier(void);

/* Tells every writer, at its next fsync, that unsynced data may be lost. */
void state_change_verifier(void);

/* For a daemon that serves no writer any more: the target is as after a power cut. */
void state_note_lost_writes(void);

/* Gives the first of so many. Returns 0 without waiting, STATUS_LATER after waiting for more
 * numbers to be reserved, or -ENOSPC if all have been used. */
MUST_CHECK int state_new_inode_numbers(uint32_t count, uint64_t *first);

/* The time of day of the last start after a power cut, or 0. */
int64_t state_cut_seconds(void);

/* Whether a daemon has ever served the target. */
bool state_was_served(void);

/* Whether the target replaces a lost one, and fsck.weft has yet to mark the losses. */
bool state_is_rebuilding(void);

/* What a target may hold that the first version must not serve. */
enum feature {
	FEATURE_ACLS = 1,   /* it would give a file's group the rights of the mask */
	FEATURE_SPREAD = 2, /* it would take such a directory for empty */
	FEATURE_COPIES = 4, /* it would serve one that is out of date */
};

/* These add to the batch. */
void state_require(enum feature feature);
void state_end_rebuilding(void);
void state_skip_numbers(uint64_t least_counter);

/* ---- One of several copies ---- */

/* Names the last change that this copy has had, or is 0 if that is not known. Copies at the same
 * position hold the same. */
uint64_t state_position(void);
void state_set_position(uint64_t given);

/* Commits the position, which must not change again. Only a clean stop keeps it. */
void state_store_position(void);

/* If its mark is the map's. */
enum fitness state_fitness(void);

uint64_t state_mark(void);

/* Stores the mark, durably. With MARK_NONE a rebuilding begins, which makes up for lost writes.
 * Waits. */
void state_set_mark(uint64_t mark);

/* Describes what all copies share of the state and the totals. Decoding adds that to the batch. */
void codec_shared_state(struct codec *codec);
