#include "harness/bench/machine/profile_loops.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace {

constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
constexpr size_t cache_line_bytes = 64, batch_bytes = 2 << 20, batch_operations = 1 << 14;
constexpr uint8_t fill_byte = 0x5a; // not 0, because some CPUs elide stores of zeros

using Window = std::span<std::byte>;

// An instruction set has a vector type, a non-temporal store, and run(), which compiles a loop for
// it. Vectors are passed by reference, because the ABI of a value depends on the instruction set.
struct Baseline {
    using Vector [[gnu::vector_size(16), gnu::may_alias]] = long long;

    static void store_non_temporal(Vector *target, const Vector &value) {
#ifdef __x86_64__
        _mm_stream_si128(target, value);
#else
        *target = value; // Arm cores detect streaming writes, and bypass the cache on their own
#endif
    }
    template <auto loop> [[gnu::flatten]] static void run(Window window) { loop(window); }
};

#ifdef __x86_64__
struct Avx2 {
    using Vector [[gnu::vector_size(32), gnu::may_alias]] = long long;

    [[gnu::target("avx2")]] static void store_non_temporal(Vector *target, const Vector &value) {
        _mm256_stream_si256(target, value);
    }
    template <auto loop> [[gnu::target("avx2"), gnu::flatten]] static void run(Window window) {
        loop(window);
    }
};

struct Avx512 {
    using Vector [[gnu::vector_size(64), gnu::may_alias]] = long long;

    [[gnu::target("avx512f")]] static void store_non_temporal(Vector *target, const Vector &value) {
        _mm512_stream_si512(target, value);
    }
    template <auto loop> [[gnu::target("avx512f"), gnu::flatten]] static void run(Window window) {
        loop(window);
    }
};
#endif

// Volatile accesses keep the compiler from deleting a loop or replacing it with a library call.
template <class Isa> struct VectorLoops {
    using Vector = Isa::Vector;

    static Vector *get_vectors(Window window) { return reinterpret_cast<Vector *>(window.data()); }

    template <bool is_non_temporal> static void store(Vector *target, const Vector &value) {
        if constexpr (is_non_temporal)
            Isa::store_non_temporal(target, value);
        else
            *static_cast<volatile Vector *>(target) = value;
    }

    // Several streams keep more hardware prefetches in flight than one.
    template <size_t stream_count> static void read(Window window) {
        const volatile Vector *vectors = get_vectors(window);
        const size_t stream_length = window.size() / sizeof(Vector) / stream_count;
#pragma GCC unroll 8
        for (size_t i = 0; i < stream_length; i++)
#pragma GCC unroll 4
            for (size_t stream = 0; stream < stream_count; stream++) {
                [[maybe_unused]] const Vector value = vectors[stream * stream_length + i];
            }
    }

    template <bool is_non_temporal> static void write(Window window) {
        Vector *vectors = get_vectors(window);
        const Vector value = Vector{} + fill_byte;
        const size_t count = window.size() / sizeof(Vector);
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++) store<is_non_temporal>(vectors + i, value);
    }

    // Copies the first half of the window to the second.
    template <bool is_non_temporal> static void copy(Window window) {
        Vector *vectors = get_vectors(window);
        const size_t count = window.size() / sizeof(Vector) / 2;
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++) store<is_non_temporal>(vectors + count + i, vectors[i]);
    }
};

// The C library may use string instructions, which are the fastest on some CPUs.
void write_with_memset(Window window) {
    std::memset(window.data(), fill_byte, window.size());
}

void copy_with_memcpy(Window window) {
    std::memcpy(window.data() + window.size() / 2, window.data(), window.size() / 2);
}

// Applies `loop` to consecutive windows of the buffer, wrapping around at its end.
template <void (*loop)(Window)> size_t scan_buffer(LoopState &state) {
    size_t bytes = 0;
    while (bytes < batch_bytes) {
        const size_t window_bytes = std::min(batch_bytes, state.buffer.size() - state.offset);
        loop(state.buffer.subspan(state.offset, window_bytes));
        asm volatile("" ::: "memory"); // repeated calls of memset must not be merged
        state.offset += window_bytes;
        if (state.offset == state.buffer.size()) state.offset = 0;
        bytes += window_bytes;
    }
    return bytes;
}

// Indices come from a Weyl sequence, which revisits a cache line as late as possible. Each index is
// used in four segments, so that computing it does not limit the rate in L1.
template <size_t prefetch_distance, int locality = 3> size_t read_randomly(LoopState &state) {
    constexpr size_t segment_count = 4, words_per_line = cache_line_bytes / sizeof(uint64_t);
    // An odd number of lines puts the four accesses in different cache sets.
    const size_t segment_words =
        ((state.buffer.size() / cache_line_bytes / segment_count - 1) | 1) * words_per_line;
    const auto *words = reinterpret_cast<const uint64_t *>(state.buffer.data());
    const auto get_address = [=](uint64_t random, size_t segment) {
        return words + segment * segment_words + ((random >> 32) * segment_words >> 32);
    };
    uint64_t random = state.random_state;
    for (size_t i = 0; i < batch_operations; i += segment_count) {
        random += golden_ratio;
#pragma GCC unroll 4
        for (size_t segment = 0; segment < segment_count; segment++) {
            if constexpr (prefetch_distance > 0)
                __builtin_prefetch(
                    get_address(random + prefetch_distance / segment_count * golden_ratio, segment),
                    0, locality);
            [[maybe_unused]] const uint64_t value =
                *static_cast<const volatile uint64_t *>(get_address(random, segment));
        }
    }
    state.random_state = random;
    return batch_operations;
}

template <class Isa, auto loop> constexpr Loop scan_with = scan_buffer<Isa::template run<loop>>;

template <class Isa> LoopVariants list_variants(bool is_memory) {
    using Loops = VectorLoops<Isa>;
    LoopVariants variants{
        .read = {scan_with<Isa, Loops::template read<1>>, scan_with<Isa, Loops::template read<4>>},
        .write = {scan_with<Isa, Loops::template write<false>>, scan_buffer<write_with_memset>},
        .copy = {scan_with<Isa, Loops::template copy<false>>, scan_buffer<copy_with_memcpy>},
        .random_read = {read_randomly<0>, read_randomly<64>}};
    if (is_memory) {
        // A prefetch into L2 is not limited by the L1 miss buffers on Intel CPUs.
        variants.random_read.push_back(read_randomly<128, 2>);
        variants.write.push_back(scan_with<Isa, Loops::template write<true>>);
        variants.copy.push_back(scan_with<Isa, Loops::template copy<true>>);
    }
    return variants;
}

} // namespace

LoopVariants list_loop_variants(bool is_memory) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) return list_variants<Avx512>(is_memory);
    if (__builtin_cpu_supports("avx2")) return list_variants<Avx2>(is_memory);
#endif
    return list_variants<Baseline>(is_memory);
}

// A linear congruential generator modulo a power of two visits every value once. Skipping the
// values beyond the buffer leaves one cycle.
void link_cache_lines(LoopState &state) {
    constexpr uint64_t multiplier = 6364136223846793005;
    const size_t line_count = state.buffer.size() / cache_line_bytes;
    const size_t mask = std::bit_ceil(line_count) - 1;
    for (size_t line = 0; line < line_count; line++) {
        size_t next_line = line;
        do next_line = (next_line * multiplier + 1) & mask;
        while (next_line >= line_count);
        *reinterpret_cast<const void **>(&state.buffer[line * cache_line_bytes]) =
            &state.buffer[next_line * cache_line_bytes];
    }
    state.next_link = state.buffer.data();
}

size_t follow_links(LoopState &state) {
    constexpr size_t link_count = 4096;
    const void *link = state.next_link;
    for (size_t i = 0; i < link_count; i++) link = *static_cast<const void *const *>(link);
    state.next_link = link;
    return link_count;
}

size_t run_compute_loop(LoopState &) {
    std::array<uint64_t, 8> chains{}; // independent dependency chains
    for (uint64_t step = 0; step < batch_operations; step++) {
#pragma GCC unroll 8
        for (uint64_t &chain : chains) {
            chain = chain * golden_ratio + step;
            asm volatile("" : "+r"(chain)); // forces the computation, in a scalar register
        }
    }
    return batch_operations;
}
