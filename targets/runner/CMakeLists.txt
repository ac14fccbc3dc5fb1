# The runner, and the same as an archive, which `build --sanitize` links with the sanitizers.
add_library(runner_archive STATIC runner.c)
add_executable(runner runner.c)
target_link_libraries(runner PRIVATE host)
set_target_properties(runner_archive PROPERTIES OUTPUT_NAME runner
                                                ARCHIVE_OUTPUT_DIRECTORY ${GS_PRIVATE_LIBRARY_DIRECTORY})
set_target_properties(runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${GS_PRIVATE_LIBRARY_DIRECTORY})
add_dependencies(core runner runner_archive)
install(TARGETS runner runner_archive DESTINATION lib/greystate)
