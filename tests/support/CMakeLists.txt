add_library(test_support STATIC
  fuzzers.c
  generated_program.c
  harnesses.c
  machines.c
  process.c
  reference_machine.c
)
target_link_libraries(test_support PUBLIC cli PkgConfig::CMOCKA)
# GS_CC compiles a program that links with this build's library.
target_compile_definitions(test_support PUBLIC GS_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               GS_BUILD_DIR="${PROJECT_BINARY_DIR}"
                                               GS_CC="${CMAKE_C_COMPILER} ${GS_SANITIZER_FLAGS}")

add_library(site_recorder MODULE site_recorder.c)
set_target_properties(site_recorder PROPERTIES C_VISIBILITY_PRESET default)

add_library(stalled_sync MODULE stalled_sync.c)
set_target_properties(stalled_sync PROPERTIES C_VISIBILITY_PRESET default)
