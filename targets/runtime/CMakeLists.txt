# Linked into a user's target. Needs libc alone.
add_library(runtime STATIC
  comparison_tracing.c
  coverage_stubs.c
  cxx_abi_wrappers.c
  fortify_wrappers.c
  harness.c
  heap.c
  output.c
  rers.c
  stdio_wrappers.c
  store_tracing.c
  uncaught_exception.c
)
# Optimised in every build type, and with no call that the list of stateless functions lacks.
target_compile_options(runtime PRIVATE -O2 -ffunction-sections -fno-stack-protector -U_FORTIFY_SOURCE)
set_target_properties(runtime PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${GS_PRIVATE_LIBRARY_DIRECTORY})
add_dependencies(core runtime)
install(TARGETS runtime DESTINATION lib/greystate)
# Compiled with each target that needs them.
foreach(file exception_handler.cc weak-errors.h)
  configure_file(${file} ${GS_PRIVATE_LIBRARY_DIRECTORY}/${file} COPYONLY)
  install(FILES ${file} DESTINATION lib/greystate)
endforeach()
