target_sources(core PRIVATE
  complete_oracles.c
  partial_basis.c
  partial_oracle.c
  partial_suite.c
  suite.c
  suite_file.c
  suite_iterator.c
)
