weft_open_ticket(3) "Weft" "Weft Manual"

# NAME

weft_open_ticket, weft_ticket_from_fd, weft_ticket_from_file - open one Weft
file without the store's key

# SYNOPSIS

```
#include <weft.h>

int weft_open_ticket(const struct weft_ticket *ticket,
        const struct weft_options *options,
        struct weft_file **file);
int weft_ticket_from_fd(int fd, struct weft_ticket *ticket);
int weft_ticket_from_file(struct weft_file *file,
        struct weft_ticket *ticket);
```

# DESCRIPTION

A ticket lets any process, on any host, open one file with the rights of the
descriptor that it came from, for as long as that stays open. It is plain bytes,
to be copied or broadcast, and it is a secret.

```
struct weft_ticket {
    unsigned char bytes[4096];
};
```

*weft_ticket_from_fd*() makes a ticket from a descriptor on a Weft mount, for
which the kernel has checked the permissions. *weft_ticket_from_file*() makes
one from a file of the library.

*weft_open_ticket*() opens a ticket's file, for the calls of *weft_open*(3),
*weft_read*(3) and *weft_lock*(3). The file has a client of its own, which
*weft_close*(3) ends. _options_ are those of *weft_connect*(3), and may be NULL.

# RETURN VALUE

0, or a negative errno.

# ERRORS

Besides those of *libweft*(3):

*EINVAL*
	The bytes are not a ticket.

*ENOTTY*
	_fd_ is not a regular file on a Weft mount.

# SEE ALSO

*libweft*(3), *mount.weft*(8)
