/* Lookup tables of the SIMD loops. The compiler fills them, so they are valid before main(). */
#include "simd/simd.h"

/* f(n), f(n + 1), ... */
#define REPEAT_4(f, n) f(n), f((n) + 1), f((n) + 2), f((n) + 3)
#define REPEAT_16(f, n)                                                                            \
    REPEAT_4(f, n), REPEAT_4(f, (n) + 4), REPEAT_4(f, (n) + 8), REPEAT_4(f, (n) + 12)
#define REPEAT_64(f, n)                                                                            \
    REPEAT_16(f, n), REPEAT_16(f, (n) + 16), REPEAT_16(f, (n) + 32), REPEAT_16(f, (n) + 48)
#define REPEAT_256(f, n)                                                                           \
    REPEAT_64(f, n), REPEAT_64(f, (n) + 64), REPEAT_64(f, (n) + 128), REPEAT_64(f, (n) + 192)

/* If `bit` is set in `mask`: its number, in the byte given by its rank among the set bits. */
#define LANE(mask, bit)                                                                            \
    ((uint64_t)((mask) >> (bit) & 1) * (bit) << 8 * __builtin_popcount((mask) % (1 << (bit))))
#define SHUFFLE(mask)                                                                              \
    (LANE(mask, 1) | LANE(mask, 2) | LANE(mask, 3) | LANE(mask, 4) | LANE(mask, 5) |               \
     LANE(mask, 6) | LANE(mask, 7))
#define IDENTITY(n) (n)

const uint64_t tn_compress_shuffles[256] = {REPEAT_256(SHUFFLE, 0)};

static_assert(TN_BATCH_ROWS == 2 * 256);
alignas(TN_CACHE_LINE_BYTES) const uint32_t tn_batch_indices[TN_BATCH_ROWS] = {
    REPEAT_256(IDENTITY, 0), REPEAT_256(IDENTITY, 256)};
