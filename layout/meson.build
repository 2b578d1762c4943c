layout_library = static_library('layout',
  'striping.c',
  include_directories: root_include,
  pic: true,
)
layout = declare_dependency(link_with: layout_library, include_directories: root_include)
