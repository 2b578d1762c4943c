project('weft', 'c',
  version: '1.0.0',
  meson_version: '>= 0.56',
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

# Used where present. docs/installing.md says what goes without.
liburing = dependency('liburing', version: '>= 2.2', required: get_option('io_uring'))
scdoc = find_program('scdoc', required: get_option('man'))
fuse = dependency('fuse3', version: '>= 3.3', include_type: 'system')
# Its pkg-config file has flags for C++ only.
rocksdb = cc.find_library('rocksdb', has_headers: 'rocksdb/c.h')
foreach macro, present : {
  'HAVE_LIBURING': liburing.found(),
  'HAVE_FUSE_LARGE_REQUESTS': fuse.version().version_compare('>= 3.6'),
  'HAVE_FUSE_LSEEK': fuse.version().version_compare('>= 3.8'),
  'HAVE_ROCKSDB_FLUSH_WAL': cc.has_function('rocksdb_flush_wal', dependencies: rocksdb),
}
  add_project_arguments(present ? ['-D' + macro] : [], language: 'c')
endforeach
summary({'io_uring': liburing.found(), 'Manual pages': scdoc.found()},
        section: 'Optional parts', bool_yn: true)

symbolic_links = [] # of [folder, name, destination]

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

foreach link : symbolic_links
  if meson.version().version_compare('>= 0.61')
    install_symlink(link[1], pointing_to: link[2], install_dir: link[0])
  else
    meson.add_install_script('tools/system/install-link', link[2],
                             get_option('prefix') / link[0] / link[1])
  endif
endforeach
