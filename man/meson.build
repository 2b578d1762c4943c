# Each page is NAME.SECTION.scd in this folder, with the other names that lead to it.
pages = {
}

scdoc = find_program('scdoc')
foreach page, aliases : pages
  section = page.split('.')[-1]
  folder = get_option('mandir') / 'man' + section
  custom_target(page, input: page + '.scd', output: page, command: scdoc,
                feed: true, capture: true, install: true, install_dir: folder)
  foreach alias : aliases
    install_symlink(alias + '.' + section, pointing_to: page, install_dir: folder)
  endforeach
endforeach
