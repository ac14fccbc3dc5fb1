target_sources(core PRIVATE
  dot_edge_labels.c
  dot_graph.c
  dot_initial_state.c
  dot_kind.c
  dot_markup.c
  dot_names.c
  dot_node_labels.c
  dot_parser.c
  dot_reader.c
  dot_scanner.c
  dot_writer.c
  formats.c
  json_reader.c
  json_writer.c
  model_file.c
  smv.c
)
