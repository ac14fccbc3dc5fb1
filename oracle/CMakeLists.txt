target_sources(core PRIVATE
  batch.c
  chain.c
  energy.c
  kinds.c
  schedules.c
  search.c
  test_basis.c
  transition_cover.c
  trim.c
)
add_subdirectory(conformance)
add_subdirectory(corpus)
add_subdirectory(explorer)
add_subdirectory(ltl)
add_subdirectory(random)
