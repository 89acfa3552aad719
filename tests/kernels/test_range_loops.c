/* Tests the range search and membership loops, in every instruction set. */
#include "runtime/bits.h"
#include "simd/simd.h"
#include "support/testing.h"

enum { POSITION_COUNT = 1024 };

typedef void loop_check(const tn_condition_loops *loops, size_t count, size_t width,
                        uint64_t *seed);

static void run_on_every_isa(void **state) {
    loop_check *run = (loop_check *)*state;
    const size_t counts[] = {1, 7, 8, 9, 63, 65, 300, TN_BATCH_ROWS};
    uint64_t seed = 1;
    for (int isa = TENON_ISA_SCALAR; tenon_name(TENON_NAMES_ISA, isa); isa++) {
        const tn_simd *simd = tn_get_simd((tenon_isa)isa);
        for (size_t i = 0; simd && i < LENGTH(counts); i++)
            for (size_t width = 4; width <= 8; width += 4)
                run(&simd->condition, counts[i], width, &seed);
    }
}

/* Defines a test whose body is a `loop_check`. */
#define ISA_TEST(name)                                                                             \
    static loop_check name;                                                                        \
    REGISTER_TEST(name, run_on_every_isa, .initial_state = (void *)(name))                         \
    static void name(const tn_condition_loops *loops, size_t count, [[maybe_unused]] size_t width, \
                     uint64_t *seed)

/* Returns one of 256 codes that increase with `id`, from 0 to all ones. */
static uint64_t make_code(uint64_t id, size_t width) {
    return id * 0x0101010101010101U >> (64 - 8 * width);
}

static void sample_codes(void *codes, size_t count, size_t width, uint64_t *seed) {
    for (size_t i = 0; i < count; i++)
        tn_store_code(codes, i, width, make_code(sample_below(seed, 256), width));
}

static void sample_ranges(tn_position_ranges *ranges, uint32_t min_length, uint64_t *seed) {
    for (size_t i = 0; i < TN_BATCH_ROWS; i++) {
        uint32_t length =
            min_length + (uint32_t)sample_below(seed, i % 2 ? 20 : POSITION_COUNT - 1);
        ranges->firsts[i] = (uint32_t)sample_below(seed, POSITION_COUNT - length + 1);
        ranges->ends[i] = ranges->firsts[i] + length;
    }
}

ISA_TEST(test_membership_matches_reference) {
    uint64_t codes[TN_BATCH_ROWS], tile[192], bits[TN_BATCH_ROWS / 64];
    sample_codes(codes, TN_BATCH_ROWS, width, seed);
    sample_codes(tile, LENGTH(tile), width, seed);
    loops->test_membership(codes, count, tile, LENGTH(tile), bits, width);
    size_t false_positives = 0;
    for (size_t i = 0; i < count; i++) {
        bool occurs = false;
        for (size_t j = 0; j < LENGTH(tile); j++)
            occurs |= tn_load_code(tile, j, width) == tn_load_code(codes, i, width);
        assert_true(tn_test_bit(bits, i) >= occurs);
        false_positives += tn_test_bit(bits, i) > occurs;
    }
    assert_true(false_positives <= count / 32);
}

ISA_TEST(test_rebase_matches_reference) {
    uint64_t codes[TN_BATCH_ROWS] = {0}, out[TN_BATCH_ROWS];
    uint64_t low = make_code(100, 8), max_offset = make_code(50, width);
    bool increment = count % 2;
    sample_codes(codes, count, 8, seed);
    loops->rebase(codes, count, low, max_offset, increment, out, width);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(tn_load_code(out, i, width),
                         codes[i] < low ? 0 : tn_min(codes[i] - low, max_offset) + increment);
}

ISA_TEST(test_narrow_to_cells_matches_reference) {
    uint32_t directory[POSITION_COUNT / TN_CELL_SIZE + 2], fractions[TN_BATCH_ROWS] = {};
    tn_position_ranges ranges, out;
    sample_ranges(&ranges, 0, seed);
    for (size_t i = 0; i < LENGTH(directory); i++) directory[i] = (uint32_t)(i * TN_CELL_SIZE);
    for (size_t i = 0; i < count; i++)
        fractions[i] = (uint32_t)sample_below(seed, 1U << TN_FRACTION_BITS);
    loops->narrow_to_cells(directory, fractions, count, &ranges, &out);
    for (size_t i = 0; i < count; i++) {
        size_t cell = tn_interpolate_cell(ranges.firsts[i], ranges.ends[i], fractions[i]);
        assert_int_equal(out.firsts[i], tn_max(ranges.firsts[i], directory[cell]));
        assert_int_equal(out.ends[i], tn_min(ranges.ends[i], directory[cell + 1]));
    }
}

ISA_TEST(test_search_matches_reference) {
    uint64_t sorted[POSITION_COUNT + TN_WINDOW_SIZE] = {0}, codes[TN_BATCH_ROWS] = {0};
    tn_position_ranges ranges;
    for (size_t i = 0; i < POSITION_COUNT; i++)
        tn_store_code(sorted, i, width, make_code(i / 4, width));
    sample_codes(codes, count, width, seed);
    sample_ranges(&ranges, 0, seed);
    tn_position_ranges bounds = ranges;
    loops->find_lower_bounds(sorted, codes, count, &bounds, width);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(bounds.firsts[i], tn_clamp(4 * (tn_load_code(codes, i, width) & 0xFF),
                                                    ranges.firsts[i], ranges.ends[i]));
}

ISA_TEST(test_compare_blocks_matches_reference) {
    uint64_t blocks[2 * POSITION_COUNT], min_codes[TN_BATCH_ROWS];
    tn_position_ranges ranges;
    tn_block_probes probes = {.count = count};
    sample_codes(blocks, LENGTH(blocks), width, seed);
    sample_codes(min_codes, TN_BATCH_ROWS, width, seed);
    sample_ranges(&ranges, 1, seed);
    for (size_t v = 0; v < count; v++) {
        uint32_t row = probes.rows[v] = (uint32_t)sample_below(seed, TN_BATCH_ROWS);
        uint32_t first = ranges.firsts[row];
        probes.blocks[v] =
            (uint32_t)((first + sample_below(seed, ranges.ends[row] - first)) / TN_WINDOW_SIZE);
    }
    loops->compare_blocks(blocks, min_codes, &ranges, &probes, width);
    for (size_t v = 0; v < count; v++) {
        size_t row = probes.rows[v], start = probes.blocks[v] * TN_WINDOW_SIZE;
        for (size_t lane = 0; lane < 2 * TN_WINDOW_SIZE; lane++) {
            bool in_range = lane >= TN_WINDOW_SIZE ? ranges.firsts[row] < start
                                                   : start + lane >= ranges.firsts[row] &&
                                                         start + lane < ranges.ends[row];
            assert_int_equal(probes.lanes[v] >> lane & 1,
                             in_range && tn_load_code(blocks, 2 * start + lane, width) >=
                                             tn_load_code(min_codes, row, width));
        }
    }
}

ISA_TEST(test_list_block_matches_matches_reference) {
    tn_block_probes probes = {.count = count};
    for (size_t v = 0; v < count; v++) {
        probes.rows[v] = (uint32_t)sample_below(seed, TN_BATCH_ROWS);
        probes.blocks[v] = (uint32_t)sample_below(seed, UINT32_MAX / TN_WINDOW_SIZE);
        probes.lanes[v] = (uint32_t)sample_below(seed, 1U << 2 * TN_WINDOW_SIZE);
    }
    uint32_t rows[TN_PADDED_BATCH_ROWS], positions[TN_PADDED_BATCH_ROWS];
    for (size_t v = 0, next = 0, capacity = 2 * width; v < count;
         capacity = tn_min(3 * capacity, TN_BATCH_ROWS)) {
        size_t pair_count = loops->list_block_matches(&probes, &next, capacity, rows, positions),
               checked = 0;
        assert_true(next > v && pair_count <= capacity);
        for (; v < next; v++) {
            for (size_t lane = 0; lane < TN_WINDOW_SIZE; lane++) {
                if (!(probes.lanes[v] >> lane & 1)) continue;
                assert_int_equal(rows[checked], probes.rows[v]);
                assert_int_equal(positions[checked++], probes.blocks[v] * TN_WINDOW_SIZE + lane);
            }
        }
        assert_int_equal(pair_count, checked);
    }
}
