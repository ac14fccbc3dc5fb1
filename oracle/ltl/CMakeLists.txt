target_sources(core PRIVATE
  buchi.c
  checker.c
  formula.c
  ltl_oracle.c
  product.c
  properties.c
)
