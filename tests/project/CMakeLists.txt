gs_add_tests(
  test_install.c
  test_scripts.c
  test_tutorials.c
)
