// Controls a jemalloc arena through mallctl().
#include "harness/bench/runner/arena.h"

#include "harness/bench/support/strings.h"

#include <jemalloc/jemalloc.h>
#include <system_error>

namespace {

void call_mallctl(const std::string &name, void *output = nullptr, size_t *output_size = nullptr,
                  void *input = nullptr, size_t input_size = 0) {
    if (const int error = mallctl(name.c_str(), output, output_size, input, input_size))
        throw std::system_error(error, std::generic_category(), "mallctl " + name);
}

template <class Value> Value read_control(const std::string &name) {
    Value value{};
    size_t size = sizeof value;
    call_mallctl(name, &value, &size);
    return value;
}

template <class Value> void write_control(const std::string &name, Value value) {
    call_mallctl(name, nullptr, nullptr, &value, sizeof value);
}

} // namespace

Arena::Arena() : index_(read_control<unsigned>("arenas.create")) {
    write_control<ssize_t>(format_string("arena.{}.dirty_decay_ms", index_), -1);
}

Arena::~Arena() {
    mallctl(format_string("arena.{}.destroy", index_).c_str(), nullptr, nullptr, nullptr, 0);
}

int Arena::get_flags() const {
    return MALLOCX_ARENA(index_) | MALLOCX_TCACHE_NONE;
}

tenon_allocator Arena::get_allocator() {
    const auto allocate = [](void *state, size_t bytes, size_t alignment) {
        auto *arena = static_cast<Arena *>(state);
        void *memory = mallocx(bytes ? bytes : 1, arena->get_flags() | MALLOCX_ALIGN(alignment));
        if (arena->is_tracking_) arena->has_grown_ = true;
        return memory;
    };
    const auto deallocate = [](void *state, void *memory, size_t) {
        auto *arena = static_cast<Arena *>(state);
        if (arena->is_tracking_ && arena->has_grown_.exchange(false)) arena->update_peak();
        dallocx(memory, arena->get_flags());
    };
    return {allocate, deallocate, this};
}

void Arena::purge() const {
    call_mallctl(format_string("arena.{}.purge", index_));
}

void Arena::purge_all() {
    call_mallctl(format_string("arena.{}.purge", MALLCTL_ARENAS_ALL));
}

size_t Arena::get_allocated_bytes() const {
    write_control<uint64_t>("epoch", 1); // refreshes the statistics
    return read_control<size_t>(format_string("stats.arenas.{}.small.allocated", index_)) +
           read_control<size_t>(format_string("stats.arenas.{}.large.allocated", index_));
}

void Arena::start_peak_tracking() {
    peak_bytes_ = 0;
    is_tracking_ = true;
}

size_t Arena::stop_peak_tracking() {
    is_tracking_ = false;
    update_peak();
    return peak_bytes_;
}

void Arena::update_peak() {
    const size_t bytes = get_allocated_bytes();
    size_t peak = peak_bytes_;
    while (bytes > peak && !peak_bytes_.compare_exchange_weak(peak, bytes)) {
    }
}
