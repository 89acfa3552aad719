/* Starts OpenMP teams without letting the runtime abort or deadlock. */
#include "runtime/team.h"

#include "runtime/os.h"

#include <omp.h>
#include <pthread.h>

/* For each thread that starts teams, libgomp keeps only the threads of its last team alive. A
 * nested team always gets new threads. */
static thread_local unsigned last_team_size = 1;

/* OpenMP aborts if it cannot create a thread, so first test that the missing ones can start. */
static unsigned get_safe_team_size(unsigned thread_count) {
    if (omp_get_active_level() >= omp_get_max_active_levels()) return 1;
    unsigned requested = (unsigned)tn_min(thread_count, (unsigned)omp_get_thread_limit());
    unsigned alive = omp_get_level() == 0 ? last_team_size : 1;
    return requested <= alive || tn_os_can_start_threads(requested - alive) ? requested : alive;
}

unsigned tn_get_thread_index(void) {
    return (unsigned)omp_get_thread_num();
}

unsigned tn_team_run(unsigned thread_count, tn_team_body *body, void *state) {
    unsigned size = get_safe_team_size(thread_count), granted = 1;
    if (size == 1) {
        body(state, 0);
        return 1;
    }
#pragma omp parallel num_threads(size)
    {
        unsigned index = tn_get_thread_index();
        if (index == 0) granted = (unsigned)omp_get_num_threads();
        body(state, index);
    }
    if (omp_get_level() == 0) last_team_size = granted;
    return granted;
}

/* A forked child inherits libgomp's thread pool state, but not the threads. No other OpenMP call
 * is allowed here: Clang's runtime would wait for a lock that its own fork handler holds. */
static void stop_threads(void) {
    (void)omp_pause_resource_all(omp_pause_soft);
    last_team_size = 1;
}

static void register_fork_handler(void) {
    (void)pthread_atfork(stop_threads, nullptr, nullptr);
}

void tn_register_fork_handler(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handler);
}
