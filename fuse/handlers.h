/* The handlers of FUSE requests, by the file that holds them. Each adds its own to the table. */
#pragma once

#include "fuse/handles.h"
#include "fuse/name_changes.h"

void attributes_add_handlers(struct fuse_lowlevel_ops *table);
void names_add_handlers(struct fuse_lowlevel_ops *table);
void listings_add_handlers(struct fuse_lowlevel_ops *table);
void xattrs_add_handlers(struct fuse_lowlevel_ops *table);
void opens_add_handlers(struct fuse_lowlevel_ops *table);
void data_add_handlers(struct fuse_lowlevel_ops *table);
void locks_add_handlers(struct fuse_lowlevel_ops *table);

/* attributes.c: an inode as the kernel is given it. */
struct stat attributes_show(const struct inode *inode);

/* names.c: an entry for the kernel, which may keep the attributes for so many seconds. */
struct fuse_entry_param names_show(uint64_t directory, const char *name, const struct inode *inode,
				   double seconds);

/* names.c: ends a change that makes a name, with its request's result. Returns that for the kernel,
 * and fills in the entry. */
MUST_CHECK int names_end_making(const struct name_change *change, int error,
				struct fuse_entry_param *entry);

/* names.c: the part of a request to make something that every kind has. It takes NULL for a file
 * without a name. */
MUST_CHECK int names_describe(fuse_req_t request, const char *name, mode_t mode,
			      struct make_request *make);

/* locks.c: removes a process's fcntl(2) locks on a file, as any close(2) does. */
MUST_CHECK int locks_close(struct handle *handle, uint64_t owner);

/* locks.c: the kernel will not ask again, so this sees it through after a FLUSH has failed. */
void locks_close_unasked(struct open_inode *inode, uint64_t owner);

/* locks.c: fails the requests that still wait, and ends the threads that serve them. */
void locks_stop(void);
