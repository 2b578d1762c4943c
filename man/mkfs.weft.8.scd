mkfs.weft(8) "Weft" "Weft Manual"

# NAME

mkfs.weft - make a Weft store

# SYNOPSIS

*mkfs.weft* [_OPTION_]... _STORE_

# DESCRIPTION

Makes the directory _STORE_, with the settings and the key of a new file system.
It refuses a directory that holds anything but _lost+found_, or what a
*mkfs.weft* that was killed has left. Each target is formatted when its daemon
first starts, on the host that then takes it.

*weft-up*(1) does this by itself, and takes the same options.

# OPTIONS

*-n*, *--targets* _N_
	The number of targets, from 1 to 1024. The default is 4. It cannot change.

*--data* _DIR_
	Keep the targets under this folder of each host, and not in the store.
	Several stores may share it.

*--stripe-size* _SIZE_
	The bytes in a strip: a multiple of 4 KiB, up to 1 GiB. The default is 1 MiB.

*--stripe-count* _COUNT_
	The targets that a file spans. The default is *all*.

*--lease* _SECONDS_
	How long a silent client keeps its locks and open files, from 2 to 3600. The
	default is 30.

# SEE ALSO

*weft*(1), *weft.conf*(5)
