target_sources(core PRIVATE
  finding_records.c
  journal.c
  migration.c
  record_table.c
  run_directory.c
  saved_model.c
  stale_findings.c
)
