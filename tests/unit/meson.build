# Each NAME_test.c is one cmocka program.
unit_tests = {
  'striping': [layout],
}

unit_programs = []
foreach name, parts : unit_tests
  program = executable(name + '_test', name + '_test.c', dependencies: [cmocka, parts])
  test(name, program)
  unit_programs += program
endforeach
alias_target('unit-tests', unit_programs)
