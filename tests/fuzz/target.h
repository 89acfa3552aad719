/* The entry point and the assertion macro of the fuzz targets. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C"
#endif
    int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert, it is kept in every build. */
#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : ((void)fprintf(stderr, "%s:%d: check failed: %s\n", __FILE__, __LINE__, #condition),    \
            abort()))

/* Hashes the input, to derive pseudorandom choices that it does not specify. */
static inline size_t hash_input(const uint8_t *data, size_t size) {
    size_t hash = size;
    for (size_t i = 0; i < size; i++) hash = hash * 31 + data[i];
    return hash;
}
