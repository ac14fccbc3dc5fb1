# Linked into targets and fuzzers too, so it needs libc alone.
add_library(base_libc OBJECT
  fault.c
)
