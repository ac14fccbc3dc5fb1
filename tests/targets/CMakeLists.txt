gs_add_tests(
  test_build.c
  test_command_arguments.c
  test_compile.c
  test_compiler_wrapper.c
  test_crash_reports.c
  test_cxx_harness.c
  test_examples.c
  test_fork_server.c
  test_hidden_state.c
  test_identity.c
  test_input_list.c
  test_lasting_change.c
  test_linked_libraries.c
  test_nondeterminism.c
  test_preflight_check.c
  test_response_format.c
  test_snapshots.c
  test_stream_backend.c
  test_stream_crashes.c
  test_stream_responses.c
  test_stream_sessions.c
  test_symbolizer.c
  test_timeouts.c
)
# The program and server that the tests of --exec and --connect run.
add_executable(subject subject.c)
# The tests of their crashes need it with and without sanitizers, however greystate itself is built.
add_executable(faulty-system faulty_system.c)
target_compile_options(faulty-system PRIVATE -g -fno-sanitize=all)
target_link_options(faulty-system PRIVATE -fno-sanitize=all)
add_executable(faulty-system-sanitized faulty_system.c)
target_compile_options(faulty-system-sanitized PRIVATE -g -O0 -fsanitize=address,shift -fno-sanitize-recover=all)
target_link_options(faulty-system-sanitized PRIVATE -fsanitize=address,shift)
set_tests_properties(test_stream_backend PROPERTIES COST 100) # long tests start first
