/* A client's account of its writes to a file: before they are sent, once they are acknowledged,
 * and when they are on the disks. files/size_updates.h tells the home of them. */
#pragma once

#include "client_lib/inodes/open_inode.h"

/* Gives the file the time of a write that is being accepted. */
void writes_stamp(struct open_inode *file);

/* Before sending a write that ends at this offset: has the inode allow for its objects, and gives
 * the layout and the epoch to use. */
MUST_CHECK int writes_prepare(struct open_inode *file, uint64_t end, struct inode *latest);

/* Takes an object's answer to a change; NULL if none came, so that anything may have happened. */
void writes_note_object(struct open_inode *file, uint32_t object, const struct object_reply *reply,
			bool may_shrink);

/* Takes the first object's answer to a write that the home has made itself. */
void writes_note_delivered(struct open_inode *file, const struct object_reply *reply);

/* Notes that a write in this epoch has made the file at least this long. */
void writes_note_end(struct open_inode *file, uint64_t epoch, uint64_t end);

/* Takes an object's answer to a sync. before is the object's state when that was sent. */
void writes_note_synced(struct open_inode *file, uint32_t object, const struct object_state *before,
			uint64_t verifier);

/* After STATUS_OLD_EPOCH: learns the epoch that has followed this one. */
MUST_CHECK int writes_catch_up(struct open_inode *file, uint64_t old_epoch);
