# One libFuzzer program for each source. scripts/fuzz builds and runs them.
set(sources
  fuzz_answer.c
  fuzz_corpus_entry.c
  fuzz_inputs.c
  fuzz_model.c
  fuzz_properties.c
)
if(GS_FUZZ)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE cli)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
else()
  # Compiled all the same, so that they keep up with the code.
  add_library(fuzz_objects OBJECT ${sources})
  target_link_libraries(fuzz_objects PRIVATE cli)
endif()
