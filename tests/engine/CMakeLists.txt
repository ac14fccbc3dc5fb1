gs_add_tests(
  test_added_inputs.c
  test_evidence.c
  test_exhaustive.c
  test_fault_tolerance.c
  test_finding_sources.c
  test_finding_store.c
  test_journal.c
  test_learn.c
  test_library.c
  test_library_ranges.c
  test_limits.c
  test_parallel_backend.c
  test_parallel_speedup.c
  test_release_runs.c
  test_scheduler.c
  test_soundness.c
  test_verdicts.c
)
# Long tests start first.
set_tests_properties(test_fault_tolerance test_learn test_exhaustive PROPERTIES COST 100)

add_dependencies(test_journal stalled_sync)
target_compile_definitions(test_journal PRIVATE GS_STALLED_SYNC_PATH="$<TARGET_FILE:stalled_sync>")
add_dependencies(test_soundness site_recorder)
target_compile_definitions(test_soundness PRIVATE GS_SITE_RECORDER_PATH="$<TARGET_FILE:site_recorder>")
