/* Generates the non-equi workloads, which docs/workloads.md describes. Each row also maps to a span
 * of integers such that two rows match if their spans overlap, from which the oracle computes the
 * result. */
#include "datasets/generator/key_sampling.h"
#include "datasets/generator/tables.h"
#include "datasets/oracle/oracle.h"
#include "datasets/support/team.h"

enum { USERS = 50000, FEW_USERS = 4, STEP = 1000, BAND = STEP / 2 };

/* Times lie in [0, time_range), which has STEP values for each right row of a user. */
typedef struct table_generator {
    tenon_frame *table;
    tenon_random random;
    uint64_t right_rows, time_range;
} table_generator;

static uint64_t sample_below(const table_generator *self, size_t row, uint64_t bound) {
    const tenon_random column = tenon_random_fork(self->random, self->table->column_count);
    return (uint64_t)(((unsigned __int128)tenon_random_fork(column, row).state * bound) >> 64);
}

/* Adds a column of uniform values in [minimum, minimum + bound), plus `base[row]` if given. */
static int64_t *add_time_column(const table_generator *self, const char *name, const int64_t *base,
                                int64_t minimum, uint64_t bound) {
    int64_t *values = tenon_column_allocate(tenon_frame_add_column(self->table, name), "l", 8);
    if (!values) return nullptr;
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t row = 0; row < self->table->rows; row++)
        values[row] = (base ? base[row] : 0) + minimum + (int64_t)sample_below(self, row, bound);
    return values;
}

static bool add_id_column(const table_generator *self, const char *name, uint64_t bound) {
    int32_t *values = tenon_column_allocate(tenon_frame_add_column(self->table, name), "i", 4);
    if (!values) return false;
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t row = 0; row < self->table->rows; row++)
        values[row] = (int32_t)sample_below(self, row, bound < INT32_MAX ? bound : INT32_MAX);
    return true;
}

static bool fill_points(const table_generator *self) {
    return add_time_column(self, "t", nullptr, 0, self->time_range);
}

/* Their mean length is STEP, so a point lies in one on average. */
static bool fill_intervals(const table_generator *self) {
    const int64_t *lo = add_time_column(self, "lo", nullptr, 0, self->time_range);
    return lo && add_time_column(self, "hi", lo, 1, 2 * STEP - 1);
}

static bool fill_with_long_interval(const table_generator *self) {
    if (!fill_intervals(self)) return false;
    if (self->table->rows == 0) return true;
    const size_t row = self->table->rows / 2;
    ((int64_t *)self->table->columns[0].values)[row] = 0;
    ((int64_t *)self->table->columns[1].values)[row] = (int64_t)self->time_range;
    return true;
}

static bool fill_two_ids(const table_generator *self) {
    return add_id_column(self, "x", 2 * self->right_rows) &&
           add_id_column(self, "y", 2 * self->right_rows);
}

static uint64_t get_time(const tenon_frame *table, size_t column, size_t row) {
    return ((const uint64_t *)table->columns[column].values)[row];
}

static uint64_t get_id(const tenon_frame *table, size_t column, size_t row) {
    return ((const uint32_t *)table->columns[column].values)[row];
}

static tenon_span make_unit_span(uint64_t position) {
    return (tenon_span){position, position + 1};
}

static tenon_span get_point(const tenon_frame *table, size_t row) {
    return make_unit_span(get_time(table, 0, row));
}

static tenon_span get_interval(const tenon_frame *table, size_t row) {
    return (tenon_span){get_time(table, 0, row), get_time(table, 1, row)};
}

/* Gives each user a disjoint range of times. */
static tenon_span shift_by_user(tenon_span span, uint64_t user) {
    return (tenon_span){span.start + (user << 44), span.end + (user << 44)};
}

static tenon_span get_user_point(const tenon_frame *table, size_t row) {
    return shift_by_user(get_point(table, row), get_id(table, 1, row));
}

static tenon_span get_user_interval(const tenon_frame *table, size_t row) {
    return shift_by_user(get_interval(table, row), get_id(table, 2, row));
}

static tenon_span get_band(const tenon_frame *table, size_t row) {
    const uint64_t time = get_time(table, 0, row);
    return (tenon_span){time > BAND ? time - BAND : 0, time + BAND + 1};
}

static tenon_span get_later_times(const tenon_frame *table, size_t row) {
    return (tenon_span){get_time(table, 0, row) + 1, UINT64_C(1) << 43};
}

static tenon_span get_disjoint_span(const tenon_frame *, size_t) {
    return make_unit_span(UINT64_C(1) << 43);
}

static tenon_span get_x(const tenon_frame *table, size_t row) {
    return make_unit_span(get_id(table, 0, row));
}

static tenon_span get_y(const tenon_frame *table, size_t row) {
    return make_unit_span(get_id(table, 1, row));
}

static tenon_span get_x_and_y(const tenon_frame *table, size_t row) {
    return make_unit_span(get_id(table, 0, row) << 32 | get_id(table, 1, row));
}

typedef struct definition {
    const char *on;
    bool (*fill_left)(const table_generator *), (*fill_right)(const table_generator *);
    tenon_span_getter get_left_span, get_right_span;
    uint64_t user_count; /* above 1, both tables get a user_id column */
} definition;

#define IN_INTERVAL "left.t >= right.lo AND left.t < right.hi"
#define SAME_USER "left.user_id = right.user_id AND "

static const definition definitions[] = {
    [TENON_WORKLOAD_POINTS] = {IN_INTERVAL, fill_points, fill_intervals, get_point, get_interval,
                               1},
    [TENON_WORKLOAD_SESSIONS] = {SAME_USER IN_INTERVAL, fill_points, fill_intervals, get_user_point,
                                 get_user_interval, USERS},
    [TENON_WORKLOAD_FEW_USERS] = {SAME_USER IN_INTERVAL, fill_points, fill_intervals,
                                  get_user_point, get_user_interval, FEW_USERS},
    [TENON_WORKLOAD_LONG_INTERVAL] = {IN_INTERVAL, fill_points, fill_with_long_interval, get_point,
                                      get_interval, 1},
    [TENON_WORKLOAD_BAND] = {"left.t BETWEEN right.t - 500 AND right.t + 500", fill_points,
                             fill_points, get_point, get_band, 1},
    [TENON_WORKLOAD_OVERLAP] = {"left.lo < right.hi AND right.lo < left.hi", fill_intervals,
                                fill_intervals, get_interval, get_interval, 1},
    [TENON_WORKLOAD_INEQUALITY] = {"left.t < right.t", fill_points, fill_points, get_later_times,
                                   get_point, 1},
    [TENON_WORKLOAD_OR] = {"left.x = right.x OR left.y = right.y", fill_two_ids, fill_two_ids,
                           get_x, get_x, 1},
    /* No interval ends before it starts, but the columns' min/max statistics do not show that. */
    [TENON_WORKLOAD_NEVER] = {"right.hi < right.lo", fill_points, fill_intervals, get_point,
                              get_disjoint_span, 1},
    [TENON_WORKLOAD_NEVER_LEFT] = {SAME_USER "left.hi < left.lo", fill_intervals, fill_points,
                                   get_disjoint_span, get_point, FEW_USERS},
    [TENON_WORKLOAD_NEVER_RIGHT] = {SAME_USER "right.hi < right.lo", fill_points, fill_intervals,
                                    get_point, get_disjoint_span, FEW_USERS},
};
static_assert(BAND == 500, "the band condition hard-codes this value");

static bool fill_table(const tenon_workload *workload, bool is_right, tenon_frame *table) {
    const definition *selected = &definitions[workload->shape];
    const tenon_random_stream stream = is_right ? TENON_STREAM_RIGHT_ROWS : TENON_STREAM_LEFT_ROWS;
    const table_generator self = {table, tenon_get_random_stream(workload, stream),
                                  workload->right_rows,
                                  workload->right_rows * STEP / selected->user_count + 1};
    return (is_right ? selected->fill_right : selected->fill_left)(&self) &&
           (selected->user_count == 1 || add_id_column(&self, "user_id", selected->user_count));
}

bool tenon_generate_ranges(const tenon_workload *workload, tenon_dataset *dataset) {
    const definition *selected = &definitions[workload->shape];
    if (!tenon_create_tables(workload, selected->on, dataset) ||
        !fill_table(workload, false, dataset->left_table) ||
        !fill_table(workload, true, dataset->right_table))
        return false;
    /* OR adds two terms by inclusion-exclusion: equal y, minus equal x and y. */
    const tenon_overlap_term terms[] = {{selected->get_left_span, selected->get_right_span, false},
                                        {get_y, get_y, false},
                                        {get_x_and_y, get_x_and_y, true}};
    const size_t term_count = workload->shape == TENON_WORKLOAD_OR ? 3 : 1;
    return tenon_add_payloads(workload, dataset) &&
           tenon_compute_overlap_result(terms, term_count, workload->whole_rows, dataset);
}
