target_sources(core PRIVATE
  bridge.c
  crash_reader.c
  driver_linker.c
  fuzzer_energy.c
  fuzzer_pool.c
  model_writer.c
  string_constants.c
)
add_subdirectory(driver)
add_subdirectory(entry)
add_subdirectory(mutator)
add_subdirectory(shared_model)
