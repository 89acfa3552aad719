// A jemalloc arena that holds only the memory of one join implementation.
#pragma once

#include <atomic>
#include <tenon/context.h>

// Freed pages stay mapped until purge(), so only the harness decides whether memory is warm.
class Arena {
public:
    Arena();
    ~Arena();
    Arena(const Arena &) = delete;
    Arena &operator=(const Arena &) = delete;

    tenon_allocator get_allocator();
    size_t get_allocated_bytes() const;

    // Returns freed pages to the operating system.
    void purge() const;
    static void purge_all(); // including those of malloc()

    // jemalloc records no peak for an arena, so between these calls its statistics are read before
    // each deallocation that follows an allocation. That is too slow for a timed join.
    void start_peak_tracking();
    size_t stop_peak_tracking(); // returns the peak in bytes

private:
    void update_peak();

    // A thread cache would hide blocks from the statistics and from purge().
    int get_flags() const;

    unsigned index_;
    std::atomic<bool> is_tracking_{false}, has_grown_{false};
    std::atomic<size_t> peak_bytes_{0};
};
