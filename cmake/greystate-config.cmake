# find_package(greystate) gives the program greystate::greystate, the library greystate::library, and
#
#   greystate_add_harness(NAME SOURCES file... [SANITIZE] [FLAGS flag...] [DEPENDS target-or-file...])
#
# which runs `greystate build` into NAME.greystate in the current binary directory, and again when a source or a
# header changes. FLAGS go to the compiler and the linker. If GREYSTATE_CLANG is set when CMake configures the
# project, every build uses that compiler.
include(${CMAKE_CURRENT_LIST_DIR}/greystate-targets.cmake)

function(greystate_add_harness name)
  cmake_parse_arguments(PARSE_ARGV 1 harness SANITIZE "" "SOURCES;FLAGS;DEPENDS")
  if(NOT harness_SOURCES OR harness_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: greystate_add_harness(NAME SOURCES file... [SANITIZE] [FLAGS ...] [DEPENDS ...])")
  endif()
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/${name}.greystate)
  set(sources "")
  foreach(source IN LISTS harness_SOURCES)
    get_filename_component(source ${source} ABSOLUTE)
    list(APPEND sources ${source})
  endforeach()
  set(sanitize "")
  if(harness_SANITIZE)
    set(sanitize --sanitize)
  endif()
  set(environment "")
  if(DEFINED ENV{GREYSTATE_CLANG})
    set(environment "GREYSTATE_CLANG=$ENV{GREYSTATE_CLANG}")
  endif()
  add_custom_command(
    OUTPUT ${directory}/target.json
    COMMAND ${CMAKE_COMMAND} -E env ${environment} --
            $<TARGET_FILE:greystate::greystate> build ${sources} -o ${directory} ${sanitize} -- ${harness_FLAGS}
    DEPENDS greystate::greystate ${sources} ${harness_DEPENDS}
    DEPFILE ${directory}/sources.d
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Building harness ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${directory}/target.json)
endfunction()
