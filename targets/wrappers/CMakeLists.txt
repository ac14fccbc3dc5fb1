target_sources(core PRIVATE
  audit.c
  cache.c
  change_detection.c
  finding_recorder.c
  history.c
  input_filter.c
  measurement.c
  nondeterminism.c
  voting.c
  witness.c
  wrapper.c
)
