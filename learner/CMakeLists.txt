target_sources(core PRIVATE
  algorithms.c
  analysis.c
  apartness.c
  decompose.c
  discrimination_tree.c
  learner.c
  lsharp.c
  lstar.c
  partial_hypothesis.c
  root_discriminator.c
  sifter.c
  sifter_table.c
  sifter_validator.c
  state_splitter.c
  ttt.c
)
