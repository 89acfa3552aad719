#include "datasets/support/array.h"

#include <sys/mman.h>

constexpr size_t HUGE_PAGE_BYTES = 2 << 20;

void *tenon_allocate_array(size_t count, size_t element_bytes) {
    const size_t bytes = count * element_bytes;
    if (bytes < HUGE_PAGE_BYTES) return malloc(bytes ? bytes : 1);
    void *array = nullptr;
    if (posix_memalign(&array, HUGE_PAGE_BYTES, bytes) != 0) return nullptr;
    madvise(array, bytes, MADV_HUGEPAGE); /* a failure only costs speed */
    return array;
}
