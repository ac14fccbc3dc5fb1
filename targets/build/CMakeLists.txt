target_sources(core PRIVATE
  build.c
  cache.c
  command_batch.c
  compile.c
  compiler.c
  compiler_wrapper.c
  demangle.c
  dependency_manifest.c
  elf_file.c
  embedded_code.c
  file_kind.c
  ir_module.c
  library.c
  link.c
  link_inputs.c
  manifest.c
  snapshot_check.c
  stateless_functions.c
  symbolizer.c
)
# For the demangler, which is written in C.
target_link_libraries(core PUBLIC supc++)
