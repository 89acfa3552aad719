/* The size of the OpenMP teams that read, generate and check datasets. Every parallel region has
 * the clause num_threads(tenon_reserve_team()). */
#pragma once

#include "datasets/support/error.h"

/* Sets the size of the calling thread's teams. 0, the initial value, is tenon_default_threads(),
 * which respects the cgroup CPU quota. */
TENON_DATASETS_API void tenon_set_team_size(unsigned thread_count);

/* Starts the threads of the next team, and returns their count. It is less than the team size if
 * threads cannot be created, in which case entering the region would make libgomp exit. */
TENON_DATASETS_API unsigned tenon_reserve_team(void);

/* Starts a team of up to `thread_count` threads and returns its size. Unlike a plain OpenMP region,
 * it does not end the process if a thread cannot be created. Resets tenon_set_team_size(). */
TENON_DATASETS_API unsigned tenon_count_granted_threads(unsigned thread_count);
