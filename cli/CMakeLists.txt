add_library(cli STATIC
  command.c
  corpus_job.c
  finding_text.c
  help.c
  interrupt.c
  ltl_options.c
  model_comparison.c
  model_loader.c
  option_choice.c
  options.c
  report_file.c
  rers_answers.c
  sarif_report.c
  suggestion.c
  supervisor.c
  target_options.c
  verdict_text.c
)
target_link_libraries(cli PUBLIC core)
add_subdirectory(commands)
add_subdirectory(page)
add_subdirectory(terminal)

add_executable(greystate main.c out_of_memory.c)
# Nothing refers to a command but the table that the linker gathers.
target_link_libraries(greystate PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,cli>)

# A build runs these many times, so they load only the libraries that they use.
function(gs_add_compiler target program language)
  add_executable(${target} compiler_main.c)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${program})
  target_compile_definitions(${target} PRIVATE GS_WRAPPED_LANGUAGE=${language})
  target_link_libraries(${target} PRIVATE core)
  target_link_options(${target} PRIVATE LINKER:--as-needed)
  add_dependencies(greystate ${target})
  install(TARGETS ${target} DESTINATION bin)
endfunction()
gs_add_compiler(greystate-cc greystate-cc GS_LANGUAGE_C)
gs_add_compiler(greystate-cxx greystate-c++ GS_LANGUAGE_CXX)
