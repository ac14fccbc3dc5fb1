target_sources(core PRIVATE
  cancellation.c
  coroutine.c
  exit_status.c
  file.c
  filter_process.c
  install_prefix.c
  lines.c
  map.c
  process_launcher.c
  resources.c
  stride.c
  subprocess.c
  text.c
  vector.c
)
add_subdirectory(libc)
