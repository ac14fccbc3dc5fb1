target_sources(core PRIVATE
  channel.c
  crash_tracker.c
  greeting_tracker.c
  peer_socket.c
  replayer.c
  response.c
  response_boundary_cache.c
  response_reader.c
  response_timing.c
  restart_tracker.c
  session.c
  socket_pool.c
  stdio_channel.c
  stream_backend.c
  tcp_channel.c
)
add_subdirectory(process)
