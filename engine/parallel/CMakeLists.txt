target_sources(core PRIVATE
  message_channel.c
  parallel_backend.c
  worker.c
  worker_pool.c
)
add_subdirectory(mpi)
