/* A library for LD_PRELOAD, through which a generated harness reports to the test without going through
 * greystate.
 *
 * An import outside targets/build/stateless_functions.c would disable snapshots, so the symbols have names
 * from that list. Neither greystate nor a fuzzer calls those two functions for a harness. */
#ifndef GS_TESTS_SUPPORT_SITE_RECORDER_H
#define GS_TESTS_SUPPORT_SITE_RECORDER_H

/* The environment variable that names the record: an existing file with one byte for each site. */
#define GS_SITE_RECORD_VARIABLE "GS_SITE_RECORD"
enum { GS_MAX_SITES = 16 };

/* Sets the byte at site_index in the record, which all processes of a run share. */
void gs_record_site(unsigned site_index) __asm__("rand_r");
/* Spins in user mode for one millisecond of the thread's CPU time, whatever the machine's load. */
void gs_spin_one_millisecond(void) __asm__("inet_pton");

#endif
