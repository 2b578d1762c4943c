# Small helpers that clients, daemons and commands all need.
common_library = static_library('common',
  'failure.c',
  dependencies: [layout, sodium, threads],
  pic: true,
)
common = declare_dependency(link_with: common_library, dependencies: [layout, sodium, threads])
