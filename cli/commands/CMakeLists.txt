target_sources(cli PRIVATE
  build.c
  cc.c
  check.c
  corpus_convert.c
  corpus_export.c
  corpus_minimize.c
  diff.c
  export.c
  learn.c
  manual.c
  replay.c
  report.c
  run.c
  test.c
  worker.c
)
