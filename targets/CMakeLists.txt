target_sources(core PRIVATE
  alphabet.c
  finding.c
  identity.c
  input_list.c
  prefetch.c
  spec.c
  target.c
)
add_subdirectory(backends)
add_subdirectory(build)
add_subdirectory(command)
add_subdirectory(diagnostics)
add_subdirectory(examples)
add_subdirectory(host)
add_subdirectory(runner)
add_subdirectory(runtime)
add_subdirectory(wrappers)
