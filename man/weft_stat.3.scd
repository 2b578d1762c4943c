weft_stat(3) "Weft" "Weft Manual"

# NAME

weft_stat, weft_set_stat, weft_truncate, weft_mkdir, weft_mknod, weft_symlink,
weft_readlink, weft_link, weft_rename, weft_unlink, weft_rmdir, weft_opendir,
weft_readdir, weft_closedir - names and attributes in a Weft file system

# SYNOPSIS

```
#include <weft.h>

int weft_stat(struct weft *client, const char *path, unsigned flags,
        struct weft_stat *stat);
int weft_set_stat(struct weft *client, const char *path,
        unsigned flags, unsigned fields,
        const struct weft_stat *values);
int weft_truncate(struct weft *client, const char *path,
        uint64_t size);
int weft_mkdir(struct weft *client, const char *path,
        uint32_t mode);
int weft_mknod(struct weft *client, const char *path, uint32_t mode,
        uint64_t device);
int weft_symlink(struct weft *client, const char *destination,
        const char *path);
int weft_readlink(struct weft *client, const char *path,
        char *buffer, size_t capacity);
int weft_link(struct weft *client, const char *existing,
        const char *path);
int weft_rename(struct weft *client, const char *from,
        const char *to, unsigned flags);
int weft_unlink(struct weft *client, const char *path);
int weft_rmdir(struct weft *client, const char *path);
int weft_opendir(struct weft *client, const char *path,
        struct weft_dir **dir);
int weft_readdir(struct weft_dir *dir, struct weft_entry *entry);
void weft_closedir(struct weft_dir *dir);
```

# DESCRIPTION

These calls act as their POSIX namesakes do, and give the same errors. Each
change is atomic, also when it spans targets.

A path starts at the root of the file system, with or without a leading slash.
It is shorter than *WEFT_PATH_MAX* (4096) bytes, and a name in it has at most
*WEFT_NAME_MAX* (255). Symbolic links are followed inside the file system; one
with an absolute destination fails with *EXDEV*.

The library applies no umask to a new file's _mode_, unless *WEFT_APPLY_UMASK*
is added to it. In a directory with a default ACL, the file inherits that, which
limits the mode in place of the umask, as *acl*(5) describes. Setting the mode of
a file with an ACL sets the ACL's mask.

## Attributes

*weft_stat*() fills in _stat_. With *WEFT_NOFOLLOW* in _flags_, it describes a
final symbolic link itself.

```
struct weft_stat {
    uint64_t inode, size, allocated_bytes;
    uint64_t device;            /* of a device node */
    uint32_t mode, links, uid, gid;
    struct weft_time accessed, modified, changed;
    struct weft_layout layout;
    uint64_t reserved[8];
};

struct weft_time {
    int64_t  seconds;
    uint32_t nanoseconds, reserved;
};
```

*weft_set_stat*() takes the same _flags_, and sets those members of _values_
that _fields_ names: any of *WEFT_SET_MODE*, *WEFT_SET_UID*, *WEFT_SET_GID*,
*WEFT_SET_ACCESSED*, *WEFT_SET_MODIFIED*, *WEFT_SET_SIZE* and *WEFT_SET_LAYOUT*.
*weft_truncate*() sets just the size.

## Layouts

A file is dealt out over its targets in strips. A directory's layout is the one
that it passes on to what is created in it. A file's layout can be set only
while the file has never held data and no other client has it open; otherwise
the call fails with *EBUSY*.

```
struct weft_layout {
    uint64_t stripe_size;
    uint32_t stripe_count;
    uint32_t flags;
    uint64_t reserved[4];
};
```

_stripe_size_ is the bytes in a strip: a multiple of 4 KiB, up to 1 GiB.
_stripe_count_ is the number of targets that a file spans; more than there are
means all. 0 in either inherits the value. With *WEFT_LAYOUT_LOCAL* in _flags_,
each new file gets one target, on its creator's host.

## Names

*weft_mkdir*() makes a directory, and *weft_mknod*() a node of the type in
_mode_. *weft_symlink*() makes a symbolic link at _path_. *weft_readlink*()
stores a link's destination as a terminated string and returns its length, or
fails with *ERANGE* if it does not fit.

*weft_link*() gives a file another name. *weft_rename*() replaces _to_ if it
exists, unless _flags_ is *WEFT_RENAME_NOREPLACE*, which fails with *EEXIST*, or
*WEFT_RENAME_EXCHANGE*, which swaps the two.

*weft_unlink*() removes a name, and *weft_rmdir*() an empty directory. A file
that has lost its last name lasts until every client has closed it.

## Listings

*weft_opendir*() starts a listing, and *weft_closedir*() ends it.
*weft_readdir*() returns 1 with the next entry, or 0 at the end. It leaves out
"." and "..". An entry that exists throughout a listing comes exactly once.

```
struct weft_entry {
    char name[WEFT_NAME_MAX + 1];
    struct weft_stat stat;
};
```

# RETURN VALUE

0, unless said otherwise above, or a negative errno.

# SEE ALSO

*libweft*(3), *weft_open*(3)
