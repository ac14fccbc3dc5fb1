#include "corpus_tools/finding_details.h"

#include <inttypes.h>

json_t *gs_finding_serialize_details(const gs_finding *finding, const gs_target *target,
                                     gs_symbolizer *symbolizer) {
    g_autofree char *source_location =
        finding->source_location || !symbolizer
            ? g_strdup(finding->source_location)
            : gs_symbolizer_format_location(symbolizer, target->variant, finding->location);
    return json_pack("{ss so ss* ss*}", "label", gs_target_output_name(target, finding->label), "place",
                     json_sprintf("%" PRIx64, finding->location), "source_location", source_location,
                     "report", finding->report);
}
