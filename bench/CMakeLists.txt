# Not installed. See README.md.
add_executable(bench-pairs pairs.c)
target_link_libraries(bench-pairs PRIVATE core)
add_executable(bench-adapters EXCLUDE_FROM_ALL adapters.c)
target_link_libraries(bench-adapters PRIVATE core)
