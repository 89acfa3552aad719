/* In strict CSV, a line end is inside a field if and only if an odd number of quotes precedes it.
 * Threads therefore count the quotes of fixed-size blocks, and a chunk starts after each block's
 * first unquoted line end. A stray quote corrupts only the boundaries after it, and the chunk that
 * contains it fails first. */
#include "datasets/csv/chunks.h"

#include "datasets/csv/text_file.h"
#include "datasets/support/array.h"
#include "datasets/support/team.h"

#include <stdint.h>

constexpr size_t STRIDE_BYTES = 240; /* a multiple of 16 that an 8-bit counter can count */

typedef struct block_summary {
    size_t line_count;
    bool has_odd_quotes;
    size_t invalid_offset; /* of the first NUL or invalid UTF-8 byte, or SIZE_MAX */
} block_summary;

static bool is_continuation_byte(char byte) {
    return (byte & 0xc0) == 0x80;
}

/* A block never starts inside a UTF-8 sequence. */
static size_t get_block_start(tenon_string_view text, size_t block_bytes, size_t block) {
    size_t offset = tenon_min(block * block_bytes, text.size);
    const size_t limit = block > 0 ? tenon_min(offset + 3, text.size) : 0;
    while (offset < limit && is_continuation_byte(text.bytes[offset])) offset++;
    return offset;
}

static block_summary summarize_block(tenon_string_view text, size_t start, size_t end) {
    size_t line_count = 0, offset = start;
    uint8_t quote_count = 0;
    uint8_t high_bits = 0; /* its top bit is set by a NUL or non-ASCII byte */
    for (; end - offset > STRIDE_BYTES; offset += STRIDE_BYTES) {
        const uint8_t *bytes = (const uint8_t *)text.bytes + offset;
        uint8_t stride_line_count = 0;
        for (size_t i = 0; i < STRIDE_BYTES; i++) {
            stride_line_count += (bytes[i] == '\n') | ((bytes[i] == '\r') & (bytes[i + 1] != '\n'));
            quote_count += bytes[i] == '"';
            high_bits |= bytes[i] | (uint8_t)(bytes[i] - 1);
        }
        line_count += stride_line_count;
    }
    line_count += tenon_count_lines(text, offset, end);
    for (size_t i = offset; i < end; i++) quote_count += text.bytes[i] == '"';

    const size_t ascii_end = high_bits & 0x80 ? start : offset;
    const size_t valid_end =
        ascii_end +
        tenon_get_valid_utf8_length((tenon_string_view){text.bytes + ascii_end, end - ascii_end});
    return (block_summary){line_count, quote_count & 1, valid_end < end ? valid_end : SIZE_MAX};
}

/* Advances `boundary` to the first row that starts by `end`. False if there is none. */
static bool find_row_start(tenon_string_view text, size_t end, bool is_quoted,
                           tenon_csv_boundary *boundary) {
    while (boundary->offset < end) {
        const size_t offset = boundary->offset++;
        is_quoted ^= text.bytes[offset] == '"';
        if (!tenon_is_line_end(text, offset)) continue;
        boundary->lines_before++;
        if (!is_quoted) return boundary->offset < text.size;
    }
    return false;
}

/* Whether the bytes from `offset` to the end are a proper prefix of a multi-byte UTF-8 sequence. */
static bool is_incomplete_character(tenon_string_view text, size_t offset) {
    const size_t length = (size_t)__builtin_clzg((uint8_t)~text.bytes[offset], 8);
    if (length > 4 || text.size - offset >= length) return false;
    while (++offset < text.size)
        if (!is_continuation_byte(text.bytes[offset])) return false;
    return true;
}

static bool report_invalid_byte(const tenon_csv_source *source, tenon_csv_boundary block,
                                size_t offset, tenon_error *error) {
    const size_t line =
        block.lines_before + tenon_count_lines(source->text, block.offset, offset) + 1;
    const unsigned char byte = (unsigned char)source->text.bytes[offset];
    if (is_incomplete_character(source->text, offset))
        return tenon_error_set(
            error,
            "%s, line %zu: the file ends inside a UTF-8 character (byte 0x%02X), so it seems "
            "truncated; get the complete file, or name its encoding with --encoding if that is "
            "not UTF-8",
            source->path, line, byte);
    return tenon_error_set(
        error,
        "%s, line %zu: the byte 0x%02X is not UTF-8 text; if this is a CSV file, "
        "name its encoding with --encoding, such as windows-1252 or utf-16",
        source->path, line, byte);
}

bool tenon_csv_find_chunks(const tenon_csv_source *source, size_t block_bytes,
                           tenon_csv_boundary **boundaries, size_t *chunk_count,
                           tenon_error *error) {
    const tenon_string_view text = source->text;
    const size_t block_count = text.size / block_bytes + 1;
    *chunk_count = 0;
    *boundaries = calloc(block_count + 1, sizeof **boundaries);
    block_summary *summaries = *boundaries ? calloc(block_count, sizeof *summaries) : nullptr;
    if (!summaries) return tenon_report_out_of_memory(error, source->path);
#pragma omp parallel for num_threads(tenon_reserve_team()) if (block_count > 1)
    for (size_t block = 0; block < block_count; block++)
        summaries[block] = summarize_block(text, get_block_start(text, block_bytes, block),
                                           get_block_start(text, block_bytes, block + 1));

    size_t line_count = 0;
    bool ok = true, is_quoted = false;
    for (size_t block = 0; ok && block < block_count; block++) {
        tenon_csv_boundary boundary = {get_block_start(text, block_bytes, block), line_count};
        const size_t end = get_block_start(text, block_bytes, block + 1);
        if (summaries[block].invalid_offset != SIZE_MAX)
            ok = report_invalid_byte(source, boundary, summaries[block].invalid_offset, error);
        else if (block == 0 || find_row_start(text, end, is_quoted, &boundary))
            (*boundaries)[(*chunk_count)++] = boundary;
        line_count += summaries[block].line_count;
        is_quoted ^= summaries[block].has_odd_quotes;
    }
    (*boundaries)[*chunk_count] = (tenon_csv_boundary){text.size, line_count};
    free(summaries);
    return ok;
}
