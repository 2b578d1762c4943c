weft-mpiio(7) "Weft" "Weft Manual"

# NAME

weft-mpiio - hints, settings and errors of Weft's MPI-IO driver

# SYNOPSIS

*weft run mpirun -n* _N_ _PROGRAM_

# DESCRIPTION

The driver takes every file that lies on a Weft mount, and sends its data
straight to the daemons. Other files go through the MPI library's own I/O.
Programs need no rebuild, prefix or hint.

*weft run* preloads it, for Open MPI 4 and 5 and for every MPI of MPICH's ABI.
It is also an *io* component of Open MPI 4.1, which *weft run --component*
chooses. Both forms take the same hints and paths.

Rank 0 opens the file through the mount, so the kernel checks permissions and
the user needs no access to the store's key. The other ranks need no mount if
they give the same name.

A name of the form *weft:*_/path_ needs no mount at all. It starts at the root of
the store that *WEFT_STORE* names, and rank 0 must be able to read its key.
Under MPICH, a name with another prefix, such as *ufs:*, is left to the MPI library.

# HINTS

Hints are taken by *MPI_File_open*, *MPI_File_set_view* and *MPI_File_set_info*.
Values are read in any letter case; numbers are plain decimal. An unknown key or
a malformed value changes nothing. Below, _X_ is *read* or *write*.

## Paths

A call whose memory and view are both contiguous is a contiguous request. Any
other takes the first of these paths that applies. Each hint is *enable*,
*disable* or *automatic*, the default.

*romio_pvfs2_posix_X=enable*
	The POSIX path: contiguous requests, with data sieving.

*romio_pvfs2_dtype_X=enable*
	Datatype I/O: the file type goes to the daemons, in one request for each
	target that the call touches. It falls back to list I/O if the view overlaps
	itself or takes more than 1 MiB to describe.

*romio_pvfs2_listio_X=enable*, or *romio_pvfs_listio_X**=enable*
	List I/O, in batches of up to 262,144 regions.

*romio_pvfs2_dtype_X=disable*
	Classic list I/O, in batches of 64 regions.

With none of them, a call takes datatype I/O.

## Sieving

These act on the POSIX path only.

*romio_ds_X*
	*disable* sends a request for each region. Otherwise regions are read a window
	at a time, and written by reading, changing and writing back a window.

*ind_rd_buffer_size*, *ind_wr_buffer_size*
	The window in bytes, up to 1 GiB. The defaults are 4194304 and 524288.

While sieving is on for writes, every write holds a lock on its range. Give the
hint to all who write a file at once, since other writers take no lock. A file
that the user may write but not read is never sieved.

## Layout

These act only when *MPI_File_open* creates the file. The defaults are those of
its directory.

*striping_unit*
	The bytes in a strip, rounded up to a multiple of 4096, and at most 1 GiB.

*striping_factor*
	The number of targets. More than there are, or -1, means all.

## Collective buffering

A blocking or split collective call may be combined: neighbouring ranks form
groups, and the first of each, its aggregator, moves the group's data by list
I/O. Gaps are neither read nor written. Otherwise each rank sends its own data,
as it always does in atomic mode and on the POSIX path.

*romio_cb_X*
	*enable* combines every call that fits the buffer, and *disable* none.
	*automatic*, the default, combines a call that fits if the file has at least 8
	ranks and a group 4; no rank has more than 8 KiB or 64 regions, on average, for
	each target that it touches; the path is datatype I/O; and an estimate says
	that the requests are halved, and two are saved for each rank. After four calls
	in a row that were not combined, it considers only every eighth, until one is
	combined or the view or the hints are set.

*cb_nodes*
	The number of aggregators. The default is one for every 16 ranks. With one for
	every rank, which is the most, nothing is combined.

*cb_buffer_size*
	The bytes that an aggregator may use, up to 1 GiB. The default is 16777216. A
	call fits if each rank's data, with 16 bytes for each region and 24 more, takes
	at most a quarter of this divided by the ranks of the largest group.

Give these hints alike to all ranks: nothing is combined while they lead to
different groups, limits or settings. *cb_config_list* and ROMIO's other hints
for collective buffering have no effect.

## What MPI_File_get_info reports

The value in force for each hint above. A path's hint
that is *automatic* shows as what that came to. Straight after
*MPI_File_set_info*, the component shows the last key of that call as it was
typed if its value was taken, and leaves it out if not.

# ENVIRONMENT

*WEFT_TRACE*
	If 1, each call prints a line on standard error, a nonblocking one when its
	transfer ends. *rank* is in *MPI_COMM_WORLD*.
	*path* is *none*, *contiguous*, *posix*, *classic-list*, *list*,
	*datatype* or *combined*; in a combined call, an aggregator shows the requests
	of its whole group. A failed call adds *error=* and its cause. *MPI_File_get_info*
	and *MPI_File_set_info* are not shown.

```
weft-trace: rank=0 call=MPI_File_write_all file="out.h5" path=datatype requests=4 bytes=1048576
```

*WEFT_TIMEOUT*
	How many seconds a call waits for a daemon that is away. The default is 60.
	An open may also wait several times for the mount's own time-out.

*WEFT_STORE*
	The store of *weft:* names.

Under Open MPI, pass these on to other hosts with *mpirun -x*.

# ERRORS

An error goes to the file's error handler, that of a nonblocking transfer when
it is waited for or tested. If its request is freed instead, before or after it
fails, the next sync or close fails on every rank.

Under Open MPI, the handler of a failed open or delete gets a temporary handle in
place of *MPI_FILE_NULL*. With the component, Open MPI discards the result of *MPI_File_close*, so only a
handler hears of an error there; and under *MPI_THREAD_MULTIPLE* its
*MPI_Waitall* never returns if it is given a request that has failed already.

*MPI_ERR_NO_SUCH_FILE*, *MPI_ERR_FILE_EXISTS*, *MPI_ERR_BAD_FILE*, *MPI_ERR_AMODE*
	The name or the access mode.

*MPI_ERR_ACCESS*
	Permission is denied, or a file opened to write was read.

*MPI_ERR_READ_ONLY*
	The mount is read-only, or a file opened to read was written.

*MPI_ERR_NO_SPACE*
	A target is full.

*MPI_ERR_ARG*, *MPI_ERR_COUNT*
	An offset, size or count is negative, or leads past 2^63 bytes.

*MPI_ERR_TYPE*
	A view descends, starts below 0, is not made of whole etypes, or overlaps
	within a tile in a writable file; or a datatype is nested too deeply.

*MPI_ERR_NOT_SAME*
	The ranks named different files, or gave different modes, sizes or offsets.

*MPI_ERR_CONVERSION*
	A *long* or a *wchar_t* does not fit its size in *external32*.

*MPI_ERR_UNSUPPORTED_DATAREP*
	The representation is not *native*, *internal* or *external32*.

*MPI_ERR_UNSUPPORTED_OPERATION*
	The file is sequential, and the call needs an offset.

*MPI_ERR_REQUEST*
	A split collective was begun twice, or ended without a beginning.

*MPI_ERR_IO*
	Anything else, such as a daemon that is away or a damaged block.
	*MPI_Error_string* gives the cause, except under MPICH 4.0; *WEFT_TRACE* does.

## When one rank fails

A read or a write, collective or not, fails only on the rank that met the error.
If that is an aggregator, it fails instead on the ranks whose data it had, with a
count of 0; some of a write's data may have been stored.
Every other collective call fails on all ranks if it fails on one. The driver
cannot keep the other ranks from waiting in these cases:

- Open MPI refuses one rank's arguments before it calls the component: a negative
  count, a type that is not committed, a view that descends. That rank has then
  missed a collective call, and the program should close the file. If the call is
  one in which ranks meet, the others wait until that rank closes, and then fail
  with *MPI_ERR_NOT_SAME*. If it is a read or a write, they go on, but may wait
  likewise in the next one that goes the other way, or at once if the call is one
  that might be combined.
- With the component, *MPI_File_set_info* names a hint for collective buffering on
  some ranks only. Their next collective read or write may wait likewise.
- The driver is loaded on some ranks and not on others. Then *MPI_File_open*
  hangs, for any file.
- A rank dies, or skips a collective call.

# SEE ALSO

*weft*(1), *libweft*(3), *mpirun*(1)
