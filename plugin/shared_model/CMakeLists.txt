add_library(shared_model OBJECT
  comparison_log.c
  model_reader.c
  paths.c
  shared_model_file.c
  state_statistics.c
)
# The bridge writes the file that the mutators read, and reads their statistics.
target_sources(core PRIVATE shared_model_file.c state_statistics.c)
