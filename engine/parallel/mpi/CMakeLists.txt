# Optional: the module that `mpirun greystate learn` loads.
pkg_check_modules(OPEN_MPI IMPORTED_TARGET ompi-c)
if(OPEN_MPI_FOUND)
  add_library(mpi_transport MODULE transport.c)
  target_link_libraries(mpi_transport PRIVATE PkgConfig::OPEN_MPI)
  set_target_properties(mpi_transport PROPERTIES PREFIX "" OUTPUT_NAME mpi
                                                 LIBRARY_OUTPUT_DIRECTORY ${GS_PRIVATE_LIBRARY_DIRECTORY})
  add_dependencies(core mpi_transport)
  install(TARGETS mpi_transport DESTINATION lib/greystate)
endif()
