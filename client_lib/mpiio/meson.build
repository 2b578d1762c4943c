# The MPI-IO driver: a preloaded library, a front for each MPI's ABI that is found, and the component
# for Open MPI 4.1.
engine_sources = files(
  'engine/access.c',
  'engine/agree.c',
  'engine/combining/combine.c',
  'engine/combining/exchange.c',
  'engine/combining/merge.c',
  'engine/combining/part.c',
  'engine/combining/plan.c',
  'engine/combining/vote.c',
  'engine/control.c',
  'engine/data/background.c',
  'engine/data/external32.c',
  'engine/data/lock.c',
  'engine/data/paths.c',
  'engine/data/posix.c',
  'engine/data/transfer.c',
  'engine/error.c',
  'engine/file.c',
  'engine/first_open.c',
  'engine/hints.c',
  'engine/name.c',
  'engine/open.c',
  'engine/pointer.c',
  'engine/set_view.c',
  'engine/trace.c',
  'engine/types/contents.c',
  'engine/types/convert.c',
  'engine/types/datatype.c',
  'engine/types/number.c',
  'engine/types/signature.c',
  'engine/view.c',
)
engine_dependencies = [libweft, containers, threads, dl, dependency('mount')]
driver_folder = get_option('libdir') / 'weft'

mpis = {
  'openmpi': dependency('ompi-c', include_type: 'system', required: get_option('mpiio')),
  'mpich': dependency('mpich', include_type: 'system', required: get_option('mpiio')),
}
fronts = []
foreach abi, mpi : mpis
  if mpi.found()
    fronts += abi
    # It takes only the header of this MPI, and works with whichever of its ABI the program has.
    shared_module('front-' + abi,
      engine_sources, 'front/files.c', 'front/handles.c', 'front/open.c', 'front/requests.c',
      'front/waits.c',
      name_prefix: '',
      dependencies: [engine_dependencies, mpi.partial_dependency(compile_args: true, includes: true)],
      install: true,
      install_dir: driver_folder,
      install_rpath: '$ORIGIN/..',
    )
  endif
endforeach

shared_module('weft-preload', 'preload/calls.c', 'preload/library.c',
  dependencies: [threads, dl],
  install: true,
  install_dir: driver_folder,
)

# It needs Open MPI's internal headers and those that they include, which not every installation has.
open_mpi = mpis['openmpi']
has_component = (open_mpi.found() and open_mpi.version().startswith('4.1.') and
                 cc.check_header('ompi/file/file.h', prefix: '#include "ompi_config.h"',
                                 dependencies: open_mpi))
if has_component
  shared_module('mca_io_weft',
    engine_sources, 'component/component.c', 'component/info.c', 'component/module.c',
    'component/request.c',
    name_prefix: '',
    dependencies: [engine_dependencies, open_mpi],
    # Open MPI unloads components in MPI_Finalize, while threads that used libweft live on.
    link_args: '-Wl,-z,nodelete',
    install: true,
    install_dir: driver_folder / 'openmpi',
    install_rpath: '$ORIGIN/../..',
  )
endif

summary({
  'Open MPI 3 to 5': 'openmpi' in fronts,
  'MPICH, Intel MPI, MVAPICH, Cray MPICH': 'mpich' in fronts,
  'The component for Open MPI 4.1': has_component,
}, section: 'MPI-IO goes straight to the daemons with', bool_yn: true)
