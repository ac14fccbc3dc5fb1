# Runs inside fuzzers. Needs libc alone.
add_library(mutator OBJECT
  ${PROJECT_SOURCE_DIR}/corpus_tools/codec.c
  byte_mutation.c
  comparison_stage.c
  import_queue.c
  loop_operator.c
  model_search.c
  mutant.c
  mutant_builder.c
  mutator.c
  operand_replacement.c
  operators.c
  sidecar_learner.c
  trace_selection.c
  trimming.c
)
