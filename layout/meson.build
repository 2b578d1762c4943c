layout_sources = files(
  'codec.c',
  'datatype/pattern.c',
  'datatype/share.c',
  'datatype/walk.c',
  'inode.c',
  'locks.c',
  'striping.c',
  'wire/check.c',
  'wire/description.c',
  'wire/frame.c',
  'wire/messages.c',
  'wire/steps.c',
)
layout_library = static_library('layout', layout_sources,
  include_directories: root_include,
  pic: true,
)
layout = declare_dependency(link_with: layout_library, include_directories: root_include)
