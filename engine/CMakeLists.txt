target_sources(core PRIVATE
  engine.c
  evidence.c
  finalize.c
  instances.c
  library.c
  recovery.c
  report.c
  restart.c
  scheduler.c
  search.c
  serialization.c
  verification.c
)
add_subdirectory(findings)
add_subdirectory(parallel)
add_subdirectory(storage)
add_subdirectory(tasks)
