# What several commands share.
tools_dependencies = [client, dependency('jansson'), dependency('smartcols')]
tools_library = static_library('tools',
  'common/hosts.c',
  'common/location.c',
  'common/mpirun.c',
  'common/output.c',
  'common/ranks.c',
  'common/site.c',
  'common/start.c',
  'common/stop.c',
  'common/store_flags.c',
  'common/survey.c',
  dependencies: tools_dependencies,
)
tools_common = declare_dependency(link_with: tools_library, dependencies: tools_dependencies)

# weft finds the driver by a relative path, so that the installed tree can be moved.
driver_folder = get_option('libdir') / 'weft' / 'openmpi'
foreach _ : get_option('bindir').split('/')
  driver_folder = '..' / driver_folder
endforeach

executable('weft',
  'command/cp.c',
  'command/doctor.c',
  'command/down.c',
  'command/driver.c',
  'command/layout.c',
  'command/layout_access.c',
  'command/main.c',
  'command/metrics.c',
  'command/run.c',
  'command/screen.c',
  'command/status.c',
  'command/top.c',
  'command/up.c',
  'copy/contents.c',
  'copy/item.c',
  'copy/leftovers.c',
  'copy/links.c',
  'copy/local_volume.c',
  'copy/operand.c',
  'copy/pool.c',
  'copy/progress.c',
  'copy/store_volume.c',
  'copy/tree.c',
  c_args: '-DDRIVER_FOLDER_FROM_BINDIR="@0@"'.format(driver_folder),
  dependencies: tools_common,
  install: true,
)

executable('mkfs.weft', 'mkfs.c', dependencies: tools_common, install: true)

subdir('fsck')
subdir('system')
