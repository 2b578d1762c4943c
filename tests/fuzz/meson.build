# With libFuzzer's main() these are programs; test_fuzzers.py makes such a build. In any other
# they are only compiled, so that they do not fall behind the code.
fuzzing = '-fsanitize=fuzzer-no-link' in get_option('c_args')

fuzzers = []
foreach name : ['datatype', 'reply', 'request', 'settings']
  fuzzers += build_target(name + '_fuzzer', name + '_fuzzer.c',
    target_type: fuzzing ? 'executable' : 'static_library',
    dependencies: common,
    link_args: fuzzing ? ['-fsanitize=fuzzer'] : [],
  )
endforeach
alias_target('fuzzers', fuzzers)
