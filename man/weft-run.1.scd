weft-run(1) "Weft" "Weft Manual"

# NAME

weft run, weft env - send a program's MPI-IO straight to Weft's daemons

# SYNOPSIS

*weft run* [*--component*] _COMMAND_ [_ARGUMENT_]...++
*eval "$(weft env* [*--component*]*)"*

# DESCRIPTION

*weft run* runs a command, usually *mpirun*, with a small library preloaded. When a
program first names a file to MPI, that library loads a front for the program's MPI:
Open MPI, or one with MPICH's ABI. MPI-IO on Weft's files then goes straight to the
daemons. Other files, and programs without MPI, are not affected. *weft env* prints
the same settings for a POSIX shell. Using either twice changes nothing more.

With an MPI that no front serves, the program uses the mount. Rank 0 says so, once,
when it names a file there.

Weft must be installed at the same path on every host of the job, and all ranks must
run under *weft run* or none.

# OPTIONS

*--component*
	Preload nothing, and let Open MPI 4.1 load the driver as its io component, from
	*OMPI_MCA_mca_base_component_path*. Weft's Debian package puts the component in
	Open MPI's own folder, where a plain *mpirun* finds it.

# ENVIRONMENT

Each of these keeps what it held.

*LD_PRELOAD*
	Gains the library, at the end, in the place of another installation's.

*ASAN_OPTIONS*
	Lets a program that was built with AddressSanitizer start.

*PMIX_MCA_pmdl_ompi_include_envars*
	Has Open MPI 5 pass those two on to other hosts.

*OMPI_MCA_orte_fork_agent*
	Has Open MPI 4 start each rank through *weft run*, and then through the user's own
	agent. *weft run* also joins an agent that is on *mpirun*'s command line. One in a
	file of parameters is overridden.

If Weft's path holds a space, *LD_LIBRARY_PATH* gains the library's folder. With a space,
a double quote, a dollar sign, a backquote or a backslash, jobs of Open MPI 4 on several
hosts use the component. A path with a colon or a semicolon
cannot be used.

Both commands warn if *OMPI_MCA_io* leaves *weft* out, which turns the driver off under
Open MPI.

# NOTES

A launcher's flag that sets *LD_PRELOAD* replaces Weft's, except under Open MPI 4. After
*weft env*, a fork agent on the command line replaces Weft's too. In both cases, put
*weft run* just before the program:

	mpirun -n 4 -genv LD_PRELOAD libprofiler.so weft run ./app

A profiler that calls the PMPI names sees every call, whether it is linked or preloaded.
One that defines those names too, as Darshan does, must be in *LD_PRELOAD* before *weft
run* starts, even if it is linked. Otherwise it misses the calls on Weft's files.

A program that is linked statically with MPI, or that looks MPI's functions up in the
library with *dlsym*(3), uses the mount, and is not told.

# EXIT STATUS

*weft run* exits as the command does; or with 125 if the driver cannot be set up, 126 if
the command cannot be run, and 127 if it is not found.

# SEE ALSO

*weft*(1), *weft-mpiio*(7)
