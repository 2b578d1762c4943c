weft-up(1) "Weft" "Weft Manual"

# NAME

weft up - start a Weft store and mount it

# SYNOPSIS

*weft up* [_OPTION_]... _STORE_ [_MOUNT_]

# DESCRIPTION

Makes the store and its folders if they are missing, starts whichever daemons
are not running, mounts the store at _MOUNT_ on every host, and returns when all
are ready. If any part fails, a store that was down stays wholly down.

It is safe to repeat. It then starts a target whose rank has died, resumes a
stopped daemon, and replaces a dead mount. If _STORE_ is a mount point and
_MOUNT_ is left out, that mount is the one that it mends.

The daemons and mounts run beneath an *mpirun* that stays until *weft-down*(1).
It keeps none of the caller's descriptors.

Without _MOUNT_, FUSE is not needed: the library, *weft:* paths and *weft-cp*(1)
still work.

# HOSTS

The hosts are the first of these that applies:

. Those of *--hosts* or *--hostfile*.
. The scheduler's allocation, as Open MPI sees it, if it has another host than
  this one.
. The hosts on which the store last ran.
. This host.

New targets go round the hosts in turn. An existing target is served by a host
that has its folder, so the order of the hosts may change between starts. A host
that cannot be reached, or a target that no host has, is named, and nothing
starts. A target is never made anew in place of a missing one.

On one host, daemons listen on loopback only, unless *--interface* is given.

# OPTIONS

*-n*, *--targets*, *--data*, *--stripe-size*, *--stripe-count*, *--lease*
	As for *mkfs.weft*(8), except that a new store on more than four hosts gets
	a target for each by default. For an existing store they must agree with its
	settings, or be left out.

*--hosts* _LIST_
	Host names or IPv4 addresses, with commas or blanks between; at most 1024.

*--hostfile* _FILE_
	The same, from a file such as Open MPI's or a scheduler's. *#* starts a
	comment. Blank lines, CRLF and a byte-order mark are accepted. A repeated
	host counts once, and counts such as *slots=4* or *:4* are ignored.

*--interface* _NAME_
	The network interface on which daemons listen, and over which *mpirun*
	starts them. It is remembered with the hosts. By default a daemon keeps its
	last address, or takes the one whose subnet the most other hosts share.

*-o*, *--options* _LIST_
	Options for the mounts that this call makes; see *mount.weft*(8). A mount that
	is there already keeps its own. A warning then says so, and the exit status
	is still 0.

*--wait* _SECONDS_
	How long a host, or a rank whose daemon is recovering, may take to answer.
	The default is 8. Recovery itself may take 15 minutes.

# ENVIRONMENT

*OMPI_MCA_*\* variables reach *mpirun*, so *OMPI_MCA_plm_rsh_agent* chooses how
it gets to other hosts. *SLURM_OVERLAP* is set to 1 for it, unless it is set.

# EXAMPLES

```
weft up store mnt
weft up ~/store /tmp/mnt --data /tmp/weft --hosts n1,n2,n3 -n 6
```

# SEE ALSO

*weft*(1), *weft-down*(1), *weftd*(8)
