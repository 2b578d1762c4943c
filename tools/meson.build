# What several commands share.
tools_library = static_library('tools',
  'common/store_flags.c',
  dependencies: common,
)
tools_common = declare_dependency(link_with: tools_library, dependencies: common)

executable('mkfs.weft', 'mkfs.c', dependencies: tools_common, install: true)
