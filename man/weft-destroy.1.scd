weft-destroy(1) "Weft" "Weft Manual"

# NAME

weft destroy - stop a Weft store and remove it from every host

# SYNOPSIS

*weft destroy* [_OPTION_]... _STORE_

# DESCRIPTION

Stops the store as *weft-down*(1) does, and then removes its targets from every
host, and its directory. Every file in the store is lost for good.

It first asks, and goes on only if the next line of standard input is *y* or
*yes*. Nothing is removed if *weft down* would have failed, if a host that may
hold a part of the store cannot be reached, or if *data* or *id* in
*weft.conf*(5) no longer leads to a target that this host has. That last check
is not made in a store with copies.

With copies, it removes each of them, and then their maps. Nothing is removed
while the maps cannot be read. Hosts that share no directory with this one lose
their copies, and keep their own _STORE_ until this is run there too.

A drained host that has not deleted its copies loses them too. If it cannot be
reached, it is named and passed over.

Once it has begun to remove, the store refuses to start. If it is killed or
fails after that, run it again.

# WHAT STAYS

Only names that Weft makes are removed. No symbolic link among them is followed,
and no mount point is entered. A folder that holds anything else stays, and is
named with what is left in it. The exit status is still 0.

A target that is a link or a mount point is emptied if its _instance_ shows it
to be this store's. The link then goes, and the folder that it led to stays.
A copy that is reached through a link or a mount point stays whole.

The folder of *--data*, the store's mount points and whatever was staged out stay.
A bare mount point is read-only, and *rmdir*(1) removes it.

A copy of a store's directory has the same *id*. With *--data* it is the same
store, and destroying either removes the targets of both. Without, stopping one
stops the other, so a copy is refused while the other has a daemon on this host.

# OPTIONS

*-y*, *--yes*
	Do not ask.

*--skip-unreachable*
	Go on without the hosts that cannot be reached, such as those of a job that
	has ended. They are named, and so is the folder that may remain on them.
	Likewise, go on without an etcd that does not answer.

*--launcher* _NAME_, *--wait* _SECONDS_
	As for *weft-down*(1). A host has an hour to remove its targets.

# EXIT STATUS

0 if the store is gone, and 1 if not, which includes the answer no.

# EXAMPLE

```
weft cp ~/scratch/results ~/
weft destroy --yes ~/store
```

# SEE ALSO

*weft*(1), *weft-down*(1), *weft.conf*(5)
