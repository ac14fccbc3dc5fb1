target_sources(core PRIVATE
  alphabet_extension.c
  corpus_oracle.c
  input_reflection.c
  test_context.c
)
