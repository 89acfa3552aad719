/* Tells AddressSanitizer which bytes of pooled blocks and arena slabs are in use; otherwise it
 * sees only whole blocks, which stay allocated. Compiles to nothing in other builds. */
#pragma once

#include "runtime/base.h"

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>

/* Poisoned bytes between neighbouring allocations. A whole cache line keeps their alignment. */
constexpr size_t TN_RED_ZONE_BYTES = TN_CACHE_LINE_BYTES;
#define tn_poison __asan_poison_memory_region
#define tn_unpoison __asan_unpoison_memory_region
#else
constexpr size_t TN_RED_ZONE_BYTES = 0;
static inline void tn_poison(const void *, size_t) {}
static inline void tn_unpoison(const void *, size_t) {}
#endif
