/* Names and attributes, by inode number. Every inode that comes out has its true size, and shows
 * what this client has written. -ESTALE means that an inode which was named is gone. */
#pragma once

#include "client_lib/client.h"
#include "client_lib/inodes/open_inode.h"

/* Returns 0, -ENAMETOOLONG, or -EINVAL for what cannot be an entry's name. */
MUST_CHECK int name_copy(char copy[NAME_BYTES_MAX + 1], const char *name);

MUST_CHECK int names_get(struct weft *client, uint64_t number, struct inode *inode);

/* Fetches a reply's inode if it came without one, or with an uncertain size. */
MUST_CHECK int names_complete(struct weft *client, struct node_reply *reply);

/* What a name leads to: only its number and type, in one request at most, or its whole inode. */
MUST_CHECK int names_find(struct weft *client, uint64_t directory, const char *name,
			  struct referent *referent);
MUST_CHECK int names_lookup(struct weft *client, uint64_t directory, const char *name,
			    struct inode *inode);

/* For a make_request: 1 + a target on this host, each in turn, or 0. */
uint32_t names_near_target(struct weft *client);

MUST_CHECK int names_make(struct weft *client, uint64_t directory, struct make_request *make,
			  struct node_reply *made);
MUST_CHECK int names_link(struct weft *client, uint64_t inode, uint64_t directory, const char *name,
			  struct node_reply *linked);

/* The reply's inode is left as it came. */
MUST_CHECK int names_remove(struct weft *client, uint64_t directory, const char *name,
			    bool is_directory, struct node_reply *removed);

/* flags are WEFT_RENAME_*, which are also renameat2(2)'s. */
MUST_CHECK int names_rename(struct weft *client, uint64_t directory, const char *name,
			    uint64_t new_directory, const char *new_name, unsigned flags,
			    struct renamed_reply *renamed);

/* Changes a file through a handle, and so under its lease. */
MUST_CHECK int names_set_open(struct open_inode *file, struct set_inode_request set,
			      struct inode *inode);

/* If the client has the file open, this and names_set_xattr() go through that too: a mount cannot
 * tell a change by name from one through a descriptor. */
MUST_CHECK int names_set(struct weft *client, uint64_t number, struct set_inode_request set,
			 struct inode *inode);

/* Sends READ_SYMLINK, GET_XATTR or LIST_XATTRS. Returns the length of the answer, which is stored
 * if it fits. */
MUST_CHECK int names_read_bytes(struct weft *client, struct request request, void *buffer,
				size_t capacity);

MUST_CHECK int names_set_xattr(struct weft *client, uint64_t number, struct xattr_request xattr,
			       struct inode *inode);

/* Waits until a directory and its entries are on the disk. */
MUST_CHECK int names_sync(struct weft *client, uint64_t number);

/* Checks a layout that a user gave. */
MUST_CHECK int policy_of_layout(const struct weft_layout *layout, struct layout_policy *policy);

/* A file's layout, or the one that a directory passes on. */
struct weft_layout layout_of_inode(const struct weft *client, const struct inode *inode);
