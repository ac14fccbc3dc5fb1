target_sources(core PRIVATE
  built_target.c
  custom_backend.c
  in_process.c
  isolated.c
  simulated_backend.c
)
add_subdirectory(stream)
