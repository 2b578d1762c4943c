mount.weft(8) "Weft" "Weft Manual"

# NAME

mount.weft - mount a Weft store

# SYNOPSIS

*mount.weft* [*-f*] [*-o* _LIST_] _STORE_ _MOUNT_++
*mount -t weft* [*-o* _LIST_] _STORE_ _MOUNT_

# DESCRIPTION

Mounts a store at the folder _MOUNT_ through FUSE, and returns when it can be
used. It must be able to read the store's key, and at least one daemon must
answer within 5 seconds. *weft-up*(1) runs it on every host; run it by hand for
one more mount.

*fusermount3 -u* _MOUNT_, *weft-down*(1), SIGINT or SIGHUP ends the mount. The
process then delivers the writes that it still holds, and exits. After SIGTERM
it stays until its users are gone; see *weftd*(8).

*mount*(8) and _/etc/fstab_ look for this program as _/sbin/mount.weft_.

# THE FOLDER BENEATH

A program that outlives the mount must not write its results into the bare
folder. So its owner's right to write there is taken away, and with
*allow_other* everyone's. That lasts however the mount ends. The folder can
still be removed or mounted on, and *chmod u+w* gives it back for other uses.

A mode does not stop root, or writes to files and folders that were there
before. A sticky folder, or another user's, keeps its mode, and the log says so.

Whatever the folder holds is hidden for as long as the mount lasts. It is named
on standard error and in the log: about 480 bytes of names, and a count of the
rest. A folder that has a Weft mount on it already is refused.

# OPTIONS

*-o*, *--options* _LIST_
	Any of the mount options below, with commas between. It may be repeated.

*-f*, *--foreground*
	Stay in the foreground, and log to standard error too.

*-n*, *-s* and *-v*, which *mount*(8) may pass on, are ignored.

# MOUNT OPTIONS

*timeout*=_SECONDS_
	How long a call waits for a daemon that is away before it fails with *EIO*,
	from 0.001 to 86400. The default is *WEFT_TIMEOUT*, or 60.

*cache*=_SECONDS_
	The longest for which the kernel keeps a name or an attribute before it asks
	the mount again, from 0 to 86400. The default is 1. No value lets them lag
	behind other clients. With 0, the mount keeps none either.

*ro*, *rw*
	Refuse changes, or allow them, which is the default.

*noexec*, *exec*
	Refuse to run programs, or allow that, which is the default.

*allow_other*
	Let in other users than the one who mounted, as far as modes and owners
	allow. Unless that is root, _/etc/fuse.conf_ must say *user_allow_other*.

Every mount is *nosuid*, *nodev* and *noatime*. Those are accepted and ignored,
as are *async*, *auto*, *comment*, *defaults*, *\_netdev*, *noauto*,
*nodiratime*, *nofail*, *nouser*, *owner*, *relatime*, *user*, *users* and
whatever starts with *x-*. Any other option is an error.

# EXTENDED ATTRIBUTES

These give a layout as text, and set it where *weft-layout*(1) could. They are
not listed, so a copy does not take them along.

*user.weft.stripe_size*
	The bytes in a strip. It can be set to a size such as *4M*.

*user.weft.stripe_count*
	The targets that a file spans. Setting 0 means all.

*user.weft.local*
	On a directory: 1 if each new file stays on its creator's host, or else 0.

*user.weft.spread*
	On a directory: 1 if its entries are spread over the targets, or else 0. It
	can only be set to 1, which fails with *EFBIG* if the directory is too large.

*user.weft.targets*
	On a file: its targets in strip order, with commas between. It cannot be set.

# ACCESS CONTROL LISTS

POSIX ACLs work as *acl*(5) describes, default ones too, with up to 511 entries.
Other users reach a mount only if it has *allow_other*. A Weft without ACLs
refuses a store that has held an ACL.

# FILES

_STORE_/logs/mount-_HOST_.log is the log of a host's mounts.

# EXIT STATUS

1 if the mount cannot be made, and 2 for a mistake in the flags or operands.
With *-f*, also 1 if writes could not be delivered at the end.

# EXAMPLE

A line of _/etc/fstab_:

```
/srv/store  /mnt/weft  weft  _netdev,nofail,allow_other  0  0
```

# SEE ALSO

*weft*(1), *weft-up*(1), *fusermount3*(1), and _docs/consistency.md_ in Weft's
source for what mounts promise each other.
