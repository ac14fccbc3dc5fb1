cmake_minimum_required(VERSION 4.4)
project(greystate VERSION 0.1.0 LANGUAGES C)

option(BUILD_TESTING "Build the tests" ON)
option(GS_SANITIZE "Build greystate itself under ASan and UBSan, with the validators of its data structures" OFF)
option(GS_FUZZ "Build the libFuzzer targets of greystate's own parsers; needs clang and GS_SANITIZE" OFF)

if(GS_FUZZ)
  if(NOT GS_SANITIZE OR NOT CMAKE_C_COMPILER_ID STREQUAL "Clang")
    message(FATAL_ERROR "GS_FUZZ needs clang and GS_SANITIZE. Use: cmake --preset fuzz")
  endif()
elseif(NOT CMAKE_C_COMPILER_ID STREQUAL "GNU" OR CMAKE_C_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "greystate needs GCC 16 or later, but ${CMAKE_C_COMPILER} is ${CMAKE_C_COMPILER_ID} "
                      "${CMAKE_C_COMPILER_VERSION}. Set CC to a newer GCC, and configure with --fresh.")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the layout of an installation, so the same code finds its parts in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(GS_PRIVATE_LIBRARY_DIRECTORY ${PROJECT_BINARY_DIR}/lib/greystate)
configure_file(include/greystate/harness.h include/greystate/harness.h COPYONLY)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET glib-2.0 jansson libxxhash sqlite3 libcgraph libelf libdw)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
add_compile_definitions(_GNU_SOURCE GS_VERSION="${PROJECT_VERSION}")
# A failed assertion is better than a false verdict, so assertions stay on in every build type.
add_compile_options(-Wall -Wextra -Wconversion -UNDEBUG)

# Everything below cli/ that links GLib. Each directory adds its sources. Code that runs inside targets and
# fuzzers is built apart, on libc alone.
add_library(core STATIC)
target_link_libraries(core PUBLIC PkgConfig::LIBRARIES host m)
if(GS_SANITIZE)
  set(GS_SANITIZER_FLAGS -fsanitize=address,undefined)
  target_compile_definitions(core PUBLIC GS_VALIDATE)
  target_compile_options(core PUBLIC ${GS_SANITIZER_FLAGS} -fno-sanitize-recover=all)
  target_link_options(core PUBLIC ${GS_SANITIZER_FLAGS})
endif()
if(GS_FUZZ)
  target_compile_options(core PUBLIC -fsanitize=fuzzer-no-link)
endif()

enable_testing()
foreach(directory base model targets corpus_tools oracle learner plugin engine cli)
  add_subdirectory(${directory})
endforeach()
include(cmake/package.cmake)
add_subdirectory(bench)
add_subdirectory(docs/examples)
if(GS_FUZZ)
  add_subdirectory(tests/fuzz)
elseif(BUILD_TESTING)
  add_subdirectory(tests)
endif()
