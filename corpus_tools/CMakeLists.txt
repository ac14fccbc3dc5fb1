target_sources(core PRIVATE
  codec.c
  dictionary.c
  encoding.c
  encoding_detection.c
  feed.c
  files.c
  finding_details.c
  observer.c
  output_directory.c
  reduce.c
  replay.c
  seeds.c
  stream.c
  tokenizer.c
)
