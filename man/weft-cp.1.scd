weft-cp(1) "Weft" "Weft Manual"

# NAME

weft cp - copy trees into and out of Weft, in parallel

# SYNOPSIS

*weft cp* [_OPTION_]... _SOURCE_... _DEST_++
*weft cp* [_OPTION_]... *-t* _DIR_ _SOURCE_...

# DESCRIPTION

Copies as *cp -a* does, with many files, and the pieces of a large one, on their
way at once. It keeps modes, times, symbolic and hard links, holes and special
files, and owners as far as the user may. It keeps extended attributes and
POSIX ACLs, and passes over those that the destination refuses. A copy that
loses its ACL gives its group the rights of the ACL's group entry, not those of
the mask. A copy keeps no ACL that it inherits in the destination.

A path on a Weft mount goes straight to the daemons if the store's key can be
read, and through the mount if not. *weft:/*_PATH_ names a path in the store
*WEFT_STORE*, and needs no mount. Either side may be local or in any store.

If _DEST_ is a directory, each source goes into it; otherwise the source becomes
_DEST_. _SOURCE_*/.* means the contents of _SOURCE_. A symbolic link is copied as
a link, unless the operand ends with a slash.

Each file is written as *.weft-partial-*\* beside its destination, and renamed
when it is whole. So an existing file is replaced and not overwritten, and a
device or a pipe is refused as a file's destination. A copy that is interrupted
removes its partial files; after one that was killed, the next copy does (from
another host, once they are ten minutes old).

A file whose destination has its size and modification time is skipped, so a copy
can be run again to finish it. As with *cp*, a second *weft cp tree new* would
make _new/tree_: use *-T*, or name the folder above, in a command that may be
repeated.

A file that fails, or changes while it is copied, is named and left out, and the
rest are copied. A full disk stops the copy.

# OPTIONS

*-t*, *--target-directory* _DIR_
	Copy every operand into _DIR_.

*-T*, *--no-target-directory*
	Copy _SOURCE_ onto _DEST_, even if that is a directory.

*-j*, *--jobs* _N_
	Use _N_ threads, from 1 to 256. The default is 8.

*--all-hosts*
	Spread the copy over the hosts of the destination's store, or else of the
	first source's, with *--jobs* threads for each and 256 in all. This host makes
	and names every file. The others move ranges of 128 KiB and more, and must
	see the local side at the same path; one that does not, or that fails, is
	named, and the copy goes on without it. Only the store's owner can do this.
	Where strips are 1 MiB or more, each host moves those on its own targets, and
	others help it only when it has 16 ranges under way.

*--verify*
	Read each copy back and compare it with its source before it gets its name.
	Compare the files that would be skipped too, and copy those that differ.

*--sync*
	Put each file on the disk before it gets its name, so that not even a power
	cut leaves a partial file under it.

*--progress*
	Show progress even if standard error is not a terminal, as a line every 5
	seconds.

*-q*, *--quiet*
	Print only errors.

*-a*, *--archive*, *-r*, *-R*
	Accepted, and always in force.

# EXAMPLES

```
weft cp input /tmp/mnt/
WEFT_STORE=~/store weft cp --verify weft:/results ~/
```

# SEE ALSO

*weft*(1), *weft-stage-out*(1), *cp*(1)
