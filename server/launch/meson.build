# weftd's main: the MPI start, and the supervision of daemons and mounts.
if not is_variable('daemon_core')
  subdir_done()
endif

executable('weftd',
  'child.c',
  'claim.c',
  'main.c',
  'mounting.c',
  'network.c',
  'plan.c',
  'rank.c',
  'serve.c',
  'supervisor.c',
  'team.c',
  dependencies: [daemon_core, common, dependency('ompi-c', include_type: 'system')],
  install: true,
)
