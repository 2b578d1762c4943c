weftd(8) "Weft" "Weft Manual"

# NAME

weftd - serve the targets of a Weft store

# SYNOPSIS

*mpirun -n* _N_ *weftd* [_OPTION_]... _STORE_

# DESCRIPTION

*weft-up*(1) runs this for you. By itself it stays in the foreground, and prints
a line when every daemon is ready. *weft-down*(1), SIGTERM or SIGINT stops it.

MPI serves only the start. The ranks claim the targets whose folders their hosts
have, share out the new ones, and record their addresses in the store. If any
step fails on any rank, all stop. Targets that are running already are left
alone. With fewer ranks than targets a rank takes several, and spare ranks exit.

Each rank runs its daemon as a child, and restarts it if it dies: at once, and
then after a delay that doubles up to 4 seconds for as long as it keeps dying
within a second. The rank keeps the listening socket meanwhile. A daemon that
is told to stop stays down, and one whose rank dies stops cleanly.

Give *mpirun* *--enable-recovery*, or the death of one rank ends the others; and
*--bind-to none*, or each daemon is confined to one core.

# OPTIONS

*--mount* _DIR_
	Also mount the store there on every host. The first rank of a host does
	that, and takes targets only if it is the host's only rank.

*-o*, *--options* _LIST_
	Options for those mounts; see *mount.weft*(8).

*--interface* _NAME_
	Listen on this network interface. Without it, ranks that are all on one host
	listen on loopback.

*--only* _TARGETS_
	Start just these targets, such as *0,2*.

*--wait* _SECONDS_
	How long a rank may be silent while daemons recover before the others take it
	for dead, and stop. The default is 8. Recovery itself may take 15 minutes.

*--report*, *--remote-clients*, *--serve* and *--token*, which *ps*(1) may show,
pass between Weft's own programs and may change.

# ENVIRONMENT

*WEFT_IO_URING*
	If *0*, daemons run on epoll, as they do where io_uring is forbidden. Their
	logs and *weft-status*(1) say so.

# FILES

_STORE_/logs/target-_N_.log is the log of a target's daemon and of its rank.

# SEE ALSO

*weft*(1), *weft.conf*(5), *mpirun*(1)
