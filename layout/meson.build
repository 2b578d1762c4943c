# The MPI-IO driver has these, and nothing else of this folder.
containers = declare_dependency(
  link_with: static_library('containers', 'containers/hash.c',
                            include_directories: root_include, pic: true),
  include_directories: root_include,
)

layout_sources = files(
  'acl.c',
  'codec.c',
  'datatype/pattern.c',
  'datatype/share.c',
  'datatype/walk.c',
  'inode.c',
  'locks.c',
  'map.c',
  'parts.c',
  'striping.c',
  'wire/check.c',
  'wire/copies.c',
  'wire/description.c',
  'wire/frame.c',
  'wire/load.c',
  'wire/locking.c',
  'wire/messages.c',
  'wire/recalls.c',
  'wire/sessions.c',
  'wire/status.c',
  'wire/steps.c',
)
layout_library = static_library('layout', layout_sources,
  dependencies: containers,
  pic: true,
)
layout = declare_dependency(link_with: layout_library, dependencies: containers)
