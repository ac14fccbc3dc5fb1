# The shared library, the installation and the Debian package. What goes into lib/greystate/ is installed by the
# directory that builds it. The path is lib/ on every system, since greystate finds its parts from where it is.
add_library(shared SHARED $<TARGET_OBJECTS:core>)
target_link_libraries(shared PRIVATE core)
# Hidden visibility does most of this, but misses symbols that the compiler makes up.
target_link_options(shared PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(shared PROPERTIES OUTPUT_NAME greystate EXPORT_NAME library VERSION ${PROJECT_VERSION}
                                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS greystate shared EXPORT greystate RUNTIME DESTINATION bin LIBRARY DESTINATION lib
        INCLUDES DESTINATION include)
install(DIRECTORY include/greystate DESTINATION include)
install(DIRECTORY docs DESTINATION share/doc/greystate PATTERN CMakeLists.txt EXCLUDE)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/greystate)
install(FILES LICENSE DESTINATION share/doc/greystate RENAME copyright)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(greystate-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT greystate NAMESPACE greystate:: FILE greystate-targets.cmake DESTINATION lib/cmake/greystate)
install(FILES cmake/greystate-config.cmake ${PROJECT_BINARY_DIR}/greystate-config-version.cmake
        DESTINATION lib/cmake/greystate)
configure_file(cmake/greystate.pc.in greystate.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/greystate.pc DESTINATION lib/pkgconfig)

add_custom_command(OUTPUT greystate.1 greystate.bash DEPENDS greystate
                   COMMAND greystate manual man > greystate.1 COMMAND greystate manual bash > greystate.bash)
add_custom_target(manual ALL DEPENDS greystate.1 greystate.bash)
install(FILES ${PROJECT_BINARY_DIR}/greystate.1 DESTINATION share/man/man1)
install(FILES ${PROJECT_BINARY_DIR}/greystate.bash DESTINATION share/bash-completion/completions RENAME greystate)

# dpkg-shlibdeps finds the libraries. The tools that greystate starts are listed with the other packages.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/packages.txt)
file(STRINGS scripts/packages.txt tools REGEX "^run ")
string(REGEX REPLACE "(^|;)run " " " tools "${tools}")
string(STRIP "${tools}" tools)
string(REPLACE " " ", " CPACK_DEBIAN_PACKAGE_DEPENDS "${tools}")
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The greystate project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "learn a program's state machine while a fuzzer runs on it")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A grey-box equivalence oracle and learner of Mealy machines, which plugs
into AFL++ and libFuzzer. It gives a model, a verdict on how far to trust
it, and a short input sequence for every crash or error.")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS llvm-22) # names the functions in a sanitizer's report
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
