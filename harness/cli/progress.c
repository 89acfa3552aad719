/* A background thread redraws the progress line from atomic counters. */
#include "harness/cli/progress.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

constexpr int TICKS_PER_SECOND = 4;

static struct {
    pthread_t thread;
    int stop_event;
    bool is_running;
    _Atomic(const char *) stage;
    atomic_size_t row_count;
} progress = {.stage = "reading"};

static void *run_progress_thread(void *) {
    unsigned tick_count = 0;
    struct pollfd stop_request = {.fd = progress.stop_event, .events = POLLIN};
    while (poll(&stop_request, 1, 1000 / TICKS_PER_SECOND) <= 0) {
        const size_t row_count = progress.row_count;
        (void)fprintf(stderr, row_count ? ERASE_LINE "%s: %u s, %zu rows" : ERASE_LINE "%s: %u s",
                      atomic_load(&progress.stage), ++tick_count / TICKS_PER_SECOND, row_count);
    }
    if (tick_count > 0) (void)fputs(ERASE_LINE, stderr);
    return nullptr;
}

void cli_progress_start(void) {
    progress.is_running =
        isatty(STDERR_FILENO) && (progress.stop_event = eventfd(0, 0)) >= 0 &&
        pthread_create(&progress.thread, nullptr, run_progress_thread, nullptr) == 0;
}

void cli_progress_set_stage(const char *name) {
    progress.stage = name;
    progress.row_count = 0;
}

void cli_progress_add_rows(size_t row_count) {
    atomic_fetch_add_explicit(&progress.row_count, row_count, memory_order_relaxed);
}

void cli_progress_stop(void) {
    if (!progress.is_running) return;
    progress.is_running = false;
    (void)eventfd_write(progress.stop_event, 1);
    pthread_join(progress.thread, nullptr);
}
