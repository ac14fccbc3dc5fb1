# The AFL++ mutator, and the archives from which `greystate build` links a target's two drivers.
add_library(entry_common OBJECT error_reporting.c)

add_library(afl-mutator MODULE afl_mutator.c)
target_link_libraries(afl-mutator PRIVATE entry_common mutator shared_model base_libc)
target_link_options(afl-mutator PRIVATE LINKER:--no-undefined)
set_target_properties(afl-mutator PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${GS_PRIVATE_LIBRARY_DIRECTORY})

foreach(fuzzer afl libfuzzer)
  add_library(${fuzzer}-driver STATIC ${fuzzer}_driver.c)
  target_link_libraries(${fuzzer}-driver PRIVATE entry_common driver mutator shared_model)
  set_target_properties(${fuzzer}-driver PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${GS_PRIVATE_LIBRARY_DIRECTORY})
endforeach()
add_dependencies(core afl-mutator afl-driver libfuzzer-driver)
install(TARGETS afl-mutator afl-driver libfuzzer-driver DESTINATION lib/greystate)
