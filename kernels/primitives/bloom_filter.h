/* Builds a Bloom filter of the build side, which drops most probe rows early if few of them
 * match. */
#pragma once

#include "primitives/partition.h"

/* `build` is the output of `partitioner`. Leaves out->words null if a sample of `probe` shows
 * that the filter would not be selective enough. */
bool tn_build_bloom_filter_if_selective(tn_job *job, const tn_partitions *build,
                                        const tn_partitioner *partitioner, tn_cursor probe,
                                        tn_bloom_filter *out);
