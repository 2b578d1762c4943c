weft-doctor(1) "Weft" "Weft Manual"

# NAME

weft doctor - check what Weft needs of this host

# SYNOPSIS

*weft doctor*

# DESCRIPTION

Tries each of these as the calling user, and says how to mend what fails. Run it
on a compute node, since a login node may differ.

*MPI*
	*weftd* runs, and the *mpirun* in *PATH* starts it on every host of the
	allocation.

*FUSE*
	_/dev/fuse_ opens, and a *fusermount3* in *PATH* is set-user-id. Without these
	the library, *weft:* paths and *weft cp* still work.

*io_uring*
	Weft was built with liburing, and the kernel grants a ring that has all the
	operations. Otherwise daemons run on epoll.

*MPI-IO driver*
	A small job takes the native path. It is compiled with the *mpicc* in *PATH*,
	and runs on two ranks as under *weft run*, on a store that is made in
	*$TMPDIR* and removed afterwards. The daemon's count of datatype requests
	decides.

*limits*
	At least 4096 open files and 512 processes, and no limit on a file's size.

# EXIT STATUS

1 if MPI or FUSE has a problem, or if the job fails or misses the native path.
The other checks only warn, as does the lack of an *mpicc*.

# SEE ALSO

*weft*(1)
