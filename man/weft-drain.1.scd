weft-drain(1) "Weft" "Weft Manual"

# NAME

weft drain - move everything off some hosts of a running Weft store

# SYNOPSIS

*weft drain* _STORE_ _HOST_...

# DESCRIPTION

Builds a copy of each of the hosts' targets elsewhere, while the store is in
use, and then lets that take over. It shows the progress, and returns when the
hosts can be switched off. Name them as *weft-status*(1) does. A store with
copies can also be drained of a host that is dead.

It refuses at the start if the hosts do not share the store's directory, or if
the others are too few for the copies or lack the room. A target moves whole, to
the host that has the fewest of those with room for it, and there to the disk
that has the fewest of those with room. A host that holds nothing comes last.

If a disk fills up while it receives a target, another host is chosen. If none
has room, the full one is named and the drain is called off: the hosts keep what
has nowhere to go, and the unfinished copies are deleted.

The hosts delete their _weft-ID_ folders, for which it waits up to 10 s.
*weft-destroy*(1) removes what they leave. They get no more copies until
*weft-add*(1) names them. Their mounts stay, and go on working. Before you
switch off one that may be writing, run *weft down --this-host* there. The next
*weft down* clears those that still run.

In a store that was made with one copy, every daemon is first restarted once,
while calls wait. From then on the store is refused by releases that know no
copies.

The daemons do the work, and go on if the command is killed. Run it again to wait
for them. If a host that is receiving a target is lost, another is chosen after the
store's *--rebuild-after*. If there is no other, add one; or name the drained
hosts to *weft-add*(1), and they keep what has nowhere to go.

It starts nothing on any host, so it may be run from another job than the store's.

# EXIT STATUS

1 if it was refused or called off, or if for a minute a target was down or had no
host to go to.

# EXAMPLES

Move a store from n1 and n2 to n3 and n4:

```
weft add store mnt --hosts n3,n4
weft drain store n1 n2
```

# SEE ALSO

*weft*(1), *weft-add*(1), *weft-status*(1)
