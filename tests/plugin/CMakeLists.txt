gs_add_tests(
  test_bridge.c
  test_campaigns.c
  test_comparison_tracing.c
  test_crash_reader.c
  test_crash_records.c
  test_drivers.c
  test_fuzzer_energy.c
  test_mutator.c
  test_operand_replacement.c
)
# Their own copy of the mutator, which so runs under the sanitizers.
foreach(library mutator shared_model)
  get_target_property(directory ${library} SOURCE_DIR)
  get_target_property(sources ${library} SOURCES)
  list(TRANSFORM sources PREPEND ${directory}/ REGEX "^[^/]")
  target_sources(test_mutator PRIVATE ${sources})
  target_sources(test_operand_replacement PRIVATE ${sources})
endforeach()
set_tests_properties(test_campaigns PROPERTIES COST 100) # long tests start first
