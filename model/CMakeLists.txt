target_sources(core PRIVATE
  access.c
  adaptive.c
  compare.c
  differences.c
  digest.c
  evidence.c
  mealy.c
  minimize.c
  moore.c
  names.c
  splitting.c
  tree.c
  validation.c
  word.c
)
add_subdirectory(formats)
