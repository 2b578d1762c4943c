weft-stage-out(1) "Weft" "Weft Manual"

# NAME

weft stage-out - copy results out of Weft in the background, as they are written

# SYNOPSIS

*weft stage-out* [*--delete*] [*--wait*] _SOURCE_ _DEST_++
*weft stage-out --wait* _STORE_++
*weft stage-out --cancel* _STORE_

# DESCRIPTION

Returns at once. From then on the store's hosts copy every file under the
directory _SOURCE_ to the same name under _DEST_, once its writers have closed
it, and again whenever it changes. Copies are those of
*weft cp --all-hosts --sync*: a file gets its name in _DEST_ only when it is whole
and on the disk. A change of mode, owner or name also sends the whole file again.

_SOURCE_ is on a Weft mount, or is *weft:/*_PATH_. _DEST_ must have the same path
on the host of target 0, which runs the stage-out and must stay up. The other
hosts help if they see _DEST_ too. It is made
if its parent exists, and keeps its own mode and times. Only the user who owns
the store can stage out of it.

A store may have 64 stage-outs. They last until they are cancelled, across *weft
down* and *weft up*. Two that lead to one name in a _DEST_ overwrite each other's
file, unreported. A stage-out follows the path of _SOURCE_, not the directory: if
that is renamed or removed, nothing more is copied, and that is no failure.

Changes are looked for every second. A tree that takes longer than a tenth of
that to list is listed less often. These rounds leave _DEST_ alone if nothing has
changed. *--wait* and *weft down* also compare the size and time of every copy,
and so restore one that was removed or altered.

# AT THE END

*weft-down*(1) unmounts, copies what is left, files that were still open too, and
only then stops the daemons. After SIGTERM the store does the same by itself,
once its users are gone: see *weftd*(8). _STORE_/logs/stage-out.log then says
whether all is out. A file that its program keeps open until the scheduler's
SIGKILL does not go out.

# FAILURES

A file that cannot be copied, as when _DEST_ is full or has gone, stays in the
store. It is tried again after 2 seconds, and then after twice as long each time,
up to a minute. The other files go on. *weft-status*(1) shows the backlog and
the first failure, and the log has them all.

A target that is lost holds up the stage-out once, for a minute at most. From then
on its files fail at once, until it is back.

While there is a failure, *--wait* and *weft down* exit with 1 and name it, and
*weft-destroy*(1) removes nothing.

# OPTIONS

*--delete*
	Also remove from _DEST_ all that is not in _SOURCE_, including what was there
	before. That waits while any closed file is not out, so an old checkpoint
	stays until the new one has arrived. Only a file in the way of a directory, or
	the reverse, goes at once. Other file systems that are mounted in _DEST_ are
	not removed. Without this flag nothing is.

*--wait*
	Wait until all is out. A file that is open for writing is waited for, and
	named after 2 seconds.

*--cancel*
	Give up every stage-out of the store. What has been copied stays. This also
	frees a *--wait* or a *weft down* that waits for a _DEST_ that hangs.

# EXAMPLE

```
mkdir /tmp/mnt/results
weft stage-out /tmp/mnt/results ~/results
weft run srun ./app /tmp/mnt/results
weft down ~/store
```

# SEE ALSO

*weft*(1), *weft-cp*(1), *weft-down*(1), *weft-status*(1)
