# Small helpers that clients, daemons and commands all need.
common_dependencies = [layout, sodium, threads, dependency('inih')]
common_library = static_library('common',
  'auth.c',
  'command_line.c',
  'failure.c',
  'files.c',
  'generation.c',
  'log.c',
  'mount_point.c',
  'mount_table.c',
  'process.c',
  'roster.c',
  'service.c',
  'settings.c',
  'size.c',
  'spin.c',
  'store.c',
  'tcp.c',
  'text.c',
  dependencies: common_dependencies,
  pic: true,
)
common = declare_dependency(link_with: common_library, dependencies: common_dependencies)
