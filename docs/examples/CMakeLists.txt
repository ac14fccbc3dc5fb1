# The example of docs/library.md, built as a user would: on the public header and the shared library alone.
add_executable(embed-example embed.c)
target_link_libraries(embed-example PRIVATE shared)
target_link_options(embed-example PRIVATE ${GS_SANITIZER_FLAGS})
