// The loops that measure the machine. Each is written to reach a limit of the hardware.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// One thread's data. The positions persist, so that no call rereads what is still cached.
struct LoopState {
    std::span<std::byte> buffer; // its address and size are multiples of 4096
    size_t offset = 0;           // of the next sequential access
    uint64_t random_state = 0;
    const void *next_link = nullptr; // see link_cache_lines()
};

// Does a batch of work, long enough to amortize a clock reading, and returns its amount: bytes for
// the sequential loops, and otherwise operations.
using Loop = size_t (*)(LoopState &);

// Alternatives for each measurement, because which is fastest depends on the CPU and the level.
struct LoopVariants {
    std::vector<Loop> read, write, copy, random_read;
};

// The loops use the widest vectors of this CPU. Those for memory include non-temporal stores.
LoopVariants list_loop_variants(bool is_memory);

// Overwrites the buffer with a linked list: one pseudo-random cycle through all its cache lines.
void link_cache_lines(LoopState &state);
size_t follow_links(LoopState &state);

// Saturates a core's ALUs without accessing memory, so an SMT sibling adds little.
size_t run_compute_loop(LoopState &state);
