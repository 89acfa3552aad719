/* The library's only OpenMP parallel region, guarded against thread limits and fork(). */
#pragma once

/* The calling thread has index 0. */
typedef void tn_team_body(void *state, unsigned index);

/* Runs `body` on up to `thread_count` threads, and returns the actual team size. */
unsigned tn_team_run(unsigned thread_count, tn_team_body *body, void *state);

/* Returns the calling thread's index in its innermost team; 0 outside any team. */
unsigned tn_get_thread_index(void);

/* Allows a forked child to run teams. Idempotent. */
void tn_register_fork_handler(void);
