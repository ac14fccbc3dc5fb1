# Loads and runs a user's target. Needs libc alone.
add_library(host STATIC
  fork_server.c
  guard.c
  host.c
  image.c
  loop_locator.c
  overflow_heap.c
  pending_failure.c
  probe.c
  snapshot.c
  thread_state.c
  timeout.c
  x86_decoder.c
)
target_link_libraries(host PRIVATE base_libc)
set_target_properties(host PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${GS_PRIVATE_LIBRARY_DIRECTORY})
install(TARGETS host DESTINATION lib/greystate)
