#include "datasets/support/team.h"

#include <tenon/context.h>

static thread_local unsigned team_size;

void tenon_set_team_size(unsigned thread_count) {
    team_size = thread_count;
}

unsigned tenon_reserve_team(void) {
    return tenon_start_threads(team_size ? team_size : tenon_default_threads());
}

unsigned tenon_count_granted_threads(unsigned thread_count) {
    tenon_set_team_size(thread_count);
    const unsigned granted_count = tenon_reserve_team();
    tenon_set_team_size(0);
    return granted_count;
}
