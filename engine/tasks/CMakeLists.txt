target_sources(core PRIVATE
  explorer_tasks.c
  model_task.c
  periodic.c
  timeout_check.c
  workers.c
)
