client_sources = files(
  'api/admin.c',
  'api/clients.c',
  'api/files.c',
  'api/modes.c',
  'api/names.c',
  'api/paths.c',
  'api/tickets.c',
  'api/transfers.c',
  'api/types.c',
  'api/views.c',
  'client.c',
  'files/append.c',
  'files/file.c',
  'files/fsync.c',
  'files/holes.c',
  'files/listing.c',
  'files/locks.c',
  'files/names.c',
  'files/parts.c',
  'files/placement.c',
  'files/read_ahead.c',
  'files/reclaim.c',
  'files/requests.c',
  'files/size_updates.c',
  'files/small_files.c',
  'files/upkeep.c',
  'inodes/open_inode.c',
  'inodes/unsynced.c',
  'inodes/writes.c',
  'io/fanout.c',
  'io/lists.c',
  'io/piece.c',
  'io/regrouping.c',
  'io/transfer.c',
  'io/write_behind.c',
  'net/background.c',
  'net/call.c',
  'net/channel.c',
  'net/fencing.c',
  'net/flow.c',
  'net/handshake.c',
  'net/leases.c',
  'net/link.c',
  'net/pages.c',
  'net/waiting.c',
)

# Weft's own programs link this, and may use its internal headers.
client_library = static_library('client', client_sources,
  include_directories: public_include,
  dependencies: common,
  pic: true,
)
client = declare_dependency(
  link_with: client_library,
  include_directories: public_include,
  dependencies: common,
)

weft_library = shared_library('weft',
  link_whole: client_library,
  dependencies: common,
  version: '1.0.0',
  install: true,
)
libweft = declare_dependency(link_with: weft_library, include_directories: public_include)

install_headers('include/weft.h')
import('pkgconfig').generate(
  name: 'weft',
  description: 'Native list and datatype I/O on the Weft parallel file system',
  libraries: ['-L${libdir}', '-lweft'],
)
