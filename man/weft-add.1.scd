weft-add(1) "Weft" "Weft Manual"

# NAME

weft add - bring hosts into a running Weft store, or give it more copies

# SYNOPSIS

*weft add* [_OPTION_]... _STORE_ [_MOUNT_] *--hosts* _LIST_

*weft add* [_OPTION_]... _STORE_ *--copies* _N_

# DESCRIPTION

With *--hosts*, starts new targets on the hosts that the store does not have
yet, and mounts it at _MOUNT_ on all that are named. When it returns, new files
and directories use those targets. Old files stay where they are, and mounts and
MPI jobs carry on. A store on one host must have been started with
*--interface*; its copies then spread over the hosts.

With *--copies*, builds the further copies of every target while the store is in
use, shows the progress, and returns when they are current. It refuses at the
start if the hosts are too few, or lack the room. If a disk fills up later and
no other host has room, it names the host and fails, and the daemons keep
trying. In a store that had one copy, every daemon is restarted once, while
calls wait. From then on the store is refused by releases that know no copies.

All hosts, old and new, must share the store's directory, even with *--etcd*.
Otherwise nothing is changed.

Every target must be up. If the command is killed or fails, run it again. New
targets hold nothing until all of them have started, so the next run may name
other hosts for them, or old ones. *weft-up*(1) finishes them too, on its hosts.

# OPTIONS

*--hosts* _LIST_, *--hostfile* _FILE_
	The hosts to bring in, as for *weft-up*(1).

*-n*, *--targets* _N_
	How many targets they get in all. By default each gets as many as the others
	have, on average.

*--copies* _N_
	Raise the number of copies to 2 or 3. With *--hosts*, those come first.

*-o*, *--options* _LIST_
	Options for the mounts.

*--launcher* _NAME_, *--wait* _SECONDS_
	As for *weft-up*(1).

# EXIT STATUS

1 if the store is down, a host cannot be used, or there is no room.

# SEE ALSO

*weft*(1), *weft-drain*(1), *weft-status*(1), *weft-up*(1)
