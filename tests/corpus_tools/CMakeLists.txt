gs_add_tests(
  test_codec.c
  test_encoding.c
  test_feed.c
  test_replay.c
)
