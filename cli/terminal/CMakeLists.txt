target_sources(cli PRIVATE
  format.c
  frame.c
  progress.c
  screen.c
  word_wrap.c
)
