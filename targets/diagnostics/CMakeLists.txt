target_sources(core PRIVATE
  diagnostic_text.c
  nondeterminism_text.c
  preflight_check.c
  run_diagnostics.c
)
