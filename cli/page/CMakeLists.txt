target_sources(cli PRIVATE
  graph_view.c
  graphviz.c
  html_graph.c
  html_report.c
)
