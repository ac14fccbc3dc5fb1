target_sources(core PRIVATE
  child_process.c
  crash_site.c
  process_failure.c
  process_monitor.c
  process_tracer.c
)
