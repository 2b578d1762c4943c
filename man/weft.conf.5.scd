weft.conf(5) "Weft" "Weft Manual"

# NAME

weft.conf - the settings and the other files of a Weft store

# DESCRIPTION

_STORE_/weft.conf has lines of the form _key_ = _value_ in the section
*[store]*, in UTF-8, and at most 64 KiB of them. *#* or *;* starts a comment, at
the start of a line or after a blank. A value may stand in quotes, and a comment
after it must then not end with that quote. CRLF, a byte-order mark, indentation
and any letter case in keys are accepted. An unknown or repeated key is an error.

Change it only while the store is down. A value of *id*, *targets* or *data*
that the targets contradict is refused with the value that they have, and
nothing is changed. Only *weft-add*(1) raises *targets* and *copies*, and a store
cannot go from one register to another. The other settings are safe to change.

If the store's directory is removed while it runs, its mounts and ranks notice
within about 6 seconds, and end with their daemons and launchers. Targets outside
the directory stay on their disks. A store counts as removed only if both this
file and _key_ are missing, or are another store's, at three looks in a row.
Moving or unmounting the directory, or an error in reading it, ends nothing.

# SETTINGS

*version*
	The store's format, 1. Weft refuses a later one.

*required_features*, *optional_features*
	What the store uses beyond its version. Weft refuses a store with a required
	feature that it does not know, and ignores unknown optional ones, along with
	their *[feature.*_NAME_*]* sections. This version defines two. A store with
	more than one copy requires *copies*, and so does one that has been drained. A
	store with several folders in *data* requires *disks*.

*id*
	32 hexadecimal digits that tie the targets to this store. It cannot change.

*targets*
	The number of targets, from 1 to 1024. The first start fixes it: from then
	on it must agree with _formatted/_, and a client's with the running daemons.
	Only *weft-add*(1) changes it.

*data*
	The absolute path of the node-local folder that holds the targets, or empty
	if they are in the store. If you move them, change it to match. The
	value that they were last served with is known from their logs.

	With the feature *disks*, it is a list with commas between. A target is looked
	for in all of them, so you may add a folder, change their order, move a target's
	folder from one to another, or leave out a disk that has failed.

*stripe_size*, *stripe_count*
	The root directory's layout when it is formatted: by default 1 MiB, and 0 for
	all targets. From then on *weft-layout*(1) changes it.

*lease_seconds*
	How long a silent client keeps its locks and open files, from 2 to 3600. The
	default is 30.

*copies*
	How many copies each target has, from 1 to 3, each on another host. The default
	is 1. Only *weft-add*(1) changes it. The next two settings need the feature
	*copies*.

*rebuild_after_seconds*
	How long a copy may be away before another is built in its place, from 0 to
	86400. The default is 30.

*etcd*
	Where the *register* is, which says where each target's copies are and which of
	them are current. If this is empty, it is the folder _map/_, which all hosts must
	share. Otherwise it is etcd 3.4 or later, at up to 7 URLs with commas between
	them. They are tried in turn, for 2 seconds each, and never through a proxy. A
	URL is *http://*_HOST_*:*_PORT_ or *https://*_HOST_*:*_PORT_; without a scheme it is
	*http*, and the port is 2379 unless given. Weft presents no password or
	certificate, and trusts the system's certificate authorities.

# FILES

_key_
	64 hexadecimal digits, readable by the owner only. Whoever has them can read
	and change every file.

_targets/N_, or _DATA_/weft-_ID_/_N_
	Target _N_; _ID_ is the first half of *id*. It may be a link or a mount point.
	The rank that serves it locks _N.lock_ beside it.

_targets/N.C_, or _DATA_/weft-_ID_/_N.C_
	In a store with copies, copy _C_ of target _N_, with _N.C.lock_ beside it.
	The first copy has the target's own folder.

_map/N.VERSION_
	The map of target _N_'s copies, unless *etcd* is set. The highest version counts.
	Do not change or remove these files: only they say which copies are current.

_formatted/N_
	Shows that target _N_ was formatted, and names the host that had it last and
	the random word in its folder's file _instance_. A folder with another word
	is not that target.

_addresses/N_
	The IP address, port and host at which it was last served. The first start
	makes the last target's, empty, before any other.

_hosts_, _interface_
	The hosts and the *--interface* of the last start, unless that was only on the
	caller's host.

_launcher_
	Four lines: the *--launcher* of the last *weft-up*(1), its program's path, the
	arguments in *WEFT_SSH*, and the Slurm job's id.
	Only the file's owner runs that program. Without
	the file, the launcher is *mpirun*.

_stage-out/_
	A file for each *weft-stage-out*(1), and a mark once all is out.

_owner-key_
	Signs requests that the store's hosts copy a file. It is made when first needed.

_weft.destroying_
	Shows that *weft-destroy*(1) has begun to remove the store.

_run/_
	An empty file for each running process, by which *weft-down*(1) finds it.

_run/turn_
	Locked by the command that is starting, checking or stopping the store.

_run/start_, _run/check_
	Show that a start is under way, or that the daemons run only for *fsck.weft*(8).
	If that command is killed, the next one clears up after it.

_run/weft-start.\*/_
	What the ranks of one start tell each other, until it is over. If it is left
	behind, a start removes it once it is a day old.

_run/note.\*_
	A mount's path, and whether it has files open for writing. The mount removes it
	after its last flush.

_run/unflushed.HOST_
	A line for each mount of that host that ended unflushed, with the cause.
	*weft-down*(1) reports them, and removes the file.

_run/copies.HOST_
	The rank that watches target _N_'s map for that host locks byte _N_. A line for
	each data folder has its device's number and free bytes.

_run/kept.HOST_
	What *weft-destroy*(1) has found on that host that is not the store's.

_logs/_
	_target-N.log_, _mount-HOST.log_, _stage-out.log_ and, for any launcher,
	_mpirun.log_. At 1 MiB
	such a log becomes _NAME.log.1_, which replaces the one before. With several
	hosts, each one's launcher writes its own complaints to _mpirun-HOST.log_. With
	copies, each has _target-N.C.log_, and _copies-HOST.log_ tells how a host gained
	and lost them.

# SEE ALSO

*weft*(1), *mkfs.weft*(8)
