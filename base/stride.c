#include "base/stride.h"

#include <math.h>

size_t gs_stride_select(gs_stride_client *clients, size_t client_count) {
    double least_time = INFINITY;
    for (size_t i = 0; i < client_count; i++)
        if (clients[i].is_runnable && clients[i].virtual_time < least_time)
            least_time = clients[i].virtual_time;
    size_t selected = client_count;
    for (size_t i = client_count; isfinite(least_time) && i-- > 0;) {
        gs_stride_client *client = &clients[i];
        if (client->is_runnable && client->virtual_time - least_time <= client->tolerance)
            selected = i;
        if (client->virtual_time < least_time)
            client->virtual_time = least_time;
    }
    return selected;
}
