target_sources(core PRIVATE
  experts.c
  guided_walk.c
  kway.c
  markov.c
  mutation.c
  pump.c
  random_oracles.c
  sampler.c
  transition_weights.c
)
