# What Weft needs to build and run, for a user without root. docs/installing.md has the steps.
name: weft
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - meson
  - ninja
  - pkg-config
  - isa-l
  - jansson
  - libfuse3
  - libsodium
  - liburing
  - rocksdb
  - util-linux
  # Leave this out to use the MPI of your site.
  - openmpi
