gs_add_tests(
  test_cancellation.c
  test_file.c
  test_hash.c
  test_process_launcher.c
  test_resources.c
)
