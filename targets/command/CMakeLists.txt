target_sources(core PRIVATE
  code_dependencies.c
  command_arguments.c
  command_digest.c
  shell_lexer.c
)
