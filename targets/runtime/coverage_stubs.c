/* No-op SanitizerCoverage callbacks for the builds with counters. A fuzzer's executable exports its own,
 * which take precedence in dynamic linking. Every other host uses these stubs. */
#define DEFINE_STUB(name)                                                                                    \
    __attribute__((visibility("default"))) void __sanitizer_cov_##name(void) {}

DEFINE_STUB(8bit_counters_init)
DEFINE_STUB(pcs_init)
DEFINE_STUB(trace_cmp1)
DEFINE_STUB(trace_cmp2)
DEFINE_STUB(trace_cmp4)
DEFINE_STUB(trace_cmp8)
DEFINE_STUB(trace_const_cmp1)
DEFINE_STUB(trace_const_cmp2)
DEFINE_STUB(trace_const_cmp4)
DEFINE_STUB(trace_const_cmp8)
DEFINE_STUB(trace_switch)
