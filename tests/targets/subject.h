/* For tests on subject.c. */
#ifndef GS_TESTS_TARGETS_SUBJECT_H
#define GS_TESTS_TARGETS_SUBJECT_H

#include "tests/support/process.h"

#include <arpa/inet.h>
#include <unistd.h>

#define SUBJECT "'" GS_BUILD_DIR "/bin/subject'"

/* Returns a loopback port without a listener. */
static inline unsigned find_free_port(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int probe = socket(AF_INET, SOCK_STREAM, 0);
    require(probe >= 0 && bind(probe, (struct sockaddr *)&address, sizeof address) == 0);
    require(getsockname(probe, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    close(probe);
    return ntohs(address.sin_port);
}

static inline const char *format_loopback_address(unsigned port) {
    return gs_format_string("127.0.0.1:%u", port);
}

static inline const char *format_server_command(unsigned port, const char *arguments) {
    return gs_format_string(SUBJECT " listen=%u %s", port, arguments);
}

#endif
