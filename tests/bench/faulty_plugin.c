/* A plugin that joins row i with row i regardless of keys: correct only for equal, unique keys. */
#include "tenon_plugin.h"

#include <stdlib.h>

static tenon_status join(void **, const tenon_plugin_job *job, tenon_plugin_result *result) {
    if (job->output == TENON_PLUGIN_PAIRS) return TENON_ERROR_UNSUPPORTED;
    result->rows = job->left.rows;
    for (uint32_t row = 0; job->output == TENON_PLUGIN_CALLBACK && row < job->left.rows; row++)
        job->callback(job->callback_state, 0, &(tenon_batch){&row, &row, 1});
    return TENON_OK;
}

const tenon_plugin *tenon_plugin_describe(void) {
    static const tenon_plugin plugin = {TENON_PLUGIN_ABI, "diagonal", "2", join, free, true};
    return &plugin;
}
