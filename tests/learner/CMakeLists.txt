gs_add_tests(
  test_algorithms.c
  test_interruption.c
  test_ttt.c
)
