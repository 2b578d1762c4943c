# What ties Weft into a system: shell completion and a systemd unit.
completions = get_option('datadir') / 'bash-completion' / 'completions'
install_data('completion.bash', rename: 'weft', install_dir: completions)
foreach program : ['weftd', 'mkfs.weft', 'mount.weft', 'fsck.weft']
  symbolic_links += [[completions, program, 'weft']]
endforeach

configure_file(
  input: 'weft@.service.in',
  output: 'weft@.service',
  configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)
