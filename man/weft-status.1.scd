weft-status(1) "Weft" "Weft Manual"

# NAME

weft status - show the health and use of a Weft store

# SYNOPSIS

*weft status* [*--json* | *--prometheus*] _STORE_

# DESCRIPTION

Asks every daemon at once, and prints a row for each target. A daemon that has
not answered within 2 seconds is down. *UPTIME* starts again when a daemon is
restarted. Targets on one disk show the same *FREE*; the total counts it once.

If the store has a *weft-stage-out*(1), its backlog follows, with the first file
that is still open and the first failure.

# JSON

*--json* prints an object with *store*, the store's path, *stage_out*, and
*servers*, a list with an object for each target.
Later versions may add keys. What only a running
daemon knows is null for one that is down, except that its counters are 0.

*target*, *state*, *reason*
	The target's number; *up* or *down*; and why it is down.

*host*, *address*, *path*
	Where it was last served, as a name and as _IP_:_PORT_, and its folder there.

*pid*, *uptime_seconds*, *clients*, *io_uring*
	The serving process, its age, its clients, and whether it uses io_uring.

*bytes_used*, *inodes*
	The lengths of the target's objects, holes included, and its inodes.

*disk_bytes*, *disk_free_bytes*
	The size of its disk, and what file data may still take of that.

*unsealed_objects*, *orphans*
	Objects with writes not yet on the disk; and removed files that are still
	open or being deleted.

*counters*
	An object with the keys below, counted since the process started.

## Counters

*contiguous_requests*, *list_requests*, *datatype_requests*
	Reads and writes. A mount's are contiguous. A list or datatype request
	counts once on each target that it reaches.

*metadata_requests*, *peer_requests*
	Requests on names, attributes and locks; and requests from other daemons.

*bytes_read*, *bytes_written*, *bytes_received*
	File data read and written; and all that came over the wire.

*bytes_written_back*
	The lengths of the ranges that the disk was told to write before any sync.

*description_bytes*, *walk_steps*
	The bytes that described lists and datatypes, and the steps taken through
	datatypes.

*lock_waits*
	Requests for a lock, or for the turn to append, that had to queue.

*shared_memory_bytes*
	All that was received from and sent to clients on the same host, through
	shared memory.

*shared_windows*
	Parts of strided requests, of up to 256 KiB of the file, that were read or
	written in one pass with those of other requests.

*checksum_errors*
	Blocks that failed their checksum.

## Stage-out

*stage_out* is null if there is none, or else an object.

*rules*
	A list of objects with *source*, *destination* and *delete*.

*backlog_files*, *backlog_bytes*, *open_files*
	What was not out when it was last looked for, and how many of those files
	are open for writing. Null while target 0 is down.

*failures*, *failure*
	Their number, and the first as text or null.

# PROMETHEUS

*--prometheus* prints the text format, with the labels *store*, *target* and
*host*. A target that is down has only *weft_up*, which is then 0.

The gauges are *weft_up*, *weft_used_bytes*, *weft_inodes*,
*weft_disk_size_bytes*, *weft_disk_free_bytes*, *weft_unsealed_objects* and
*weft_orphans*. Each counter above is a metric too, with its unit last,
as in *weft_read_bytes_total*. *weft_request_duration_seconds* is a histogram
whose bounds double from one microsecond; it has no sum.

A stage-out adds the gauges *weft_stage_out_backlog_files*,
*weft_stage_out_backlog_bytes* and *weft_stage_out_failures*.

# EXIT STATUS

0 if every daemon is up, and 1 otherwise.

# SEE ALSO

*weft*(1), *weft-top*(1)
