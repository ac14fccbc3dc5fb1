/* Included before a RERS problem that defines this function, so that the runtime's definition overrides
 * it. */
#pragma weak __VERIFIER_error
