target_sources(core PRIVATE
  archive.c
  directed_search.c
  enumeration_task.c
  explorer.c
  explorer_oracle.c
  rollout.c
  state_enumeration.c
)
