target_sources(core PRIVATE
  confirmation.c
  crash_import.c
  finding_files.c
  finding_store.c
  sanitizer_replay.c
  shortener.c
  shortening_task.c
)
