gs_add_tests(
  test_differences.c
  test_dot_constructs.c
  test_formats.c
  test_json_consistency.c
  test_minimize.c
)
