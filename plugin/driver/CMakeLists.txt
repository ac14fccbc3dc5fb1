# What both fuzzers' drivers share. Needs libc alone.
add_library(driver OBJECT
  comparison_recorder.c
  crash_recorder.c
  executor.c
  fatal_signals.c
  fork_client.c
  fork_server.c
  import_hooks.c
  state_accounting.c
  watchdog.c
)
