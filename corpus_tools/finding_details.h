/* What a target's finding says beyond its word, as JSON. */
#ifndef GS_CORPUS_TOOLS_FINDING_DETAILS_H
#define GS_CORPUS_TOOLS_FINDING_DETAILS_H

#include "targets/build/symbolizer.h"
#include "targets/target.h"

#include <jansson.h>

/* Returns an object with the keys "label" and "place", and "source_location" and "report" if they are known.
 * symbolizer is NULL unless the target is built. */
json_t *gs_finding_serialize_details(const gs_finding *finding, const gs_target *target,
                                     gs_symbolizer *symbolizer);

#endif
