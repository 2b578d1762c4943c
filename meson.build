project('weft', 'c',
  version: '1.0.0',
  meson_version: '>= 0.63',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'pkgconfig.relocatable=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
  '-fvisibility=hidden',
  cc.get_supported_arguments(
    '-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wvla', '-Wformat=2',
    '-Wno-format-nonliteral', '-Wno-missing-field-initializers',
  ),
  language: 'c',
)

# Internal headers are included by their path from here.
root_include = include_directories('.')
public_include = include_directories('client_lib/include')

threads = dependency('threads')
dl = cc.find_library('dl', required: false) # a part of glibc from 2.34 on
sodium = dependency('libsodium')

subdir('layout')
subdir('common')
subdir('client_lib')
subdir('client_lib/mpiio')
subdir('server')
subdir('server/launch')
subdir('fuse')
subdir('tools')
subdir('man')
subdir('tests')
