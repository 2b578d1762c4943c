weft-run(1) "Weft" "Weft Manual"

# NAME

weft run, weft env - let Open MPI find Weft's MPI-IO driver

# SYNOPSIS

*weft run* _COMMAND_ [_ARGUMENT_]...++
*eval "$(weft env)"*

# DESCRIPTION

*weft run* runs a command, usually *mpirun*, with the driver's folder at the front
of *OMPI_MCA_mca_base_component_path*. *mpirun* passes that on to every host.
MPI-IO on Weft's files then goes straight to the daemons, and other files are not
affected. *weft env* prints the same setting for a POSIX shell.

Neither is needed where Weft's Debian package is installed, since that puts the
driver in Open MPI's own folder.

Both warn if *OMPI_MCA_io* leaves the driver out, and fail if Weft was built
without it.

# EXIT STATUS

*weft run* exits as the command does; or with 125 if there is no driver, 126 if
the command cannot be run, and 127 if it is not found.

# SEE ALSO

*weft*(1), *weft-mpiio*(7)
