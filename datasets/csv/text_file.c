/* Memory-maps regular files, reads other inputs into a buffer, and transcodes with iconv. */
#include "datasets/csv/text_file.h"

#include "datasets/csv/tokenizer.h"
#include "datasets/support/array.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t MIN_FREE_BYTES = 1 << 16;

static bool map_file(int descriptor, tenon_text_file *file) {
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        lseek(descriptor, 0, SEEK_CUR) != 0)
        return false;
    char *memory = mmap(nullptr, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (memory == MAP_FAILED) return false;
    file->text.bytes = file->memory = memory;
    file->text.size = file->mapped_bytes = (size_t)status.st_size;
    return true;
}

static bool grow_buffer(tenon_text_file *file, size_t *capacity) {
    char *memory =
        tenon_reserve_capacity(file->memory, capacity, file->text.size + MIN_FREE_BYTES, 1);
    if (!memory) return false;
    file->text.bytes = file->memory = memory;
    return true;
}

static bool read_stream(int descriptor, tenon_text_file *file) {
    for (size_t capacity = 0; grow_buffer(file, &capacity);) {
        const ssize_t size =
            read(descriptor, file->memory + file->text.size, capacity - file->text.size);
        if (size > 0)
            file->text.size += (size_t)size;
        else if (size == 0 || errno != EINTR)
            return size == 0;
    }
    return false;
}

static bool load_file(const char *path, tenon_text_file *file, tenon_error *error) {
    const bool is_stdin = strcmp(path, "-") == 0;
    *file = (tenon_text_file){.name = is_stdin ? "standard input" : path};
    const int descriptor = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    const bool ok =
        descriptor >= 0 && (map_file(descriptor, file) || read_stream(descriptor, file));
    if (!ok) tenon_error_set(error, "cannot read %s: %s", file->name, strerror(errno));
    if (descriptor >= 0) close(descriptor);
    return ok;
}

static bool is_open(iconv_t converter) {
    return (intptr_t)converter != -1;
}

/* On failure, errno gives the cause, and `output` holds the text before the error. */
static bool transcode(iconv_t converter, tenon_string_view input, tenon_text_file *output) {
    char *input_next = (char *)input.bytes;
    for (size_t capacity = 0; grow_buffer(output, &capacity);) {
        char *output_next = output->memory + output->text.size;
        size_t available_bytes = capacity - output->text.size;
        const bool is_flushing = input.size == 0; /* some decoders buffer a character */
        const size_t result = iconv(converter, is_flushing ? nullptr : &input_next, &input.size,
                                    &output_next, &available_bytes);
        output->text.size = capacity - available_bytes;
        if (result == SIZE_MAX ? errno != E2BIG : is_flushing) return result != SIZE_MAX;
    }
    return false;
}

/* Replaces the contents of `file` by their conversion to UTF-8. */
static bool decode_file(tenon_text_file *file, const char *encoding, tenon_error *error) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (!is_open(converter))
        return tenon_error_set(error, "--encoding: \"%s\" is unknown; `iconv --list` has the names",
                               encoding);
    tenon_text_file decoded = {.name = file->name};
    const bool ok = transcode(converter, file->text, &decoded);
    if (!ok && errno == ENOMEM)
        tenon_report_out_of_memory(error, file->name);
    else if (!ok && errno == EINVAL)
        tenon_error_set(
            error,
            "%s ends inside a %s character; check --encoding, and whether the file is truncated",
            file->name, encoding);
    else if (!ok)
        tenon_error_set(error, "%s, line %zu: the bytes are not %s; check --encoding", file->name,
                        tenon_count_lines(decoded.text, 0, decoded.text.size) + 1, encoding);
    iconv_close(converter);
    tenon_text_file_close(file);
    *file = decoded;
    return ok;
}

/* DOS programs end a file with a Ctrl-Z after the last line end. */
static tenon_string_view strip_end_of_file_mark(tenon_string_view text) {
    text.size -= text.size >= 2 && text.bytes[text.size - 1] == '\x1a' &&
                 tenon_is_line_end(text, text.size - 2);
    return text;
}

bool tenon_text_file_open(const char *path, const char *encoding, tenon_text_file *file,
                          tenon_error *error) {
    if (!load_file(path, file, error) || (encoding && !decode_file(file, encoding, error))) {
        tenon_text_file_close(file);
        return false;
    }
    file->text = strip_end_of_file_mark(tenon_strip_byte_order_mark(file->text));
    return true;
}

void tenon_text_file_close(tenon_text_file *file) {
    if (file->mapped_bytes)
        munmap(file->memory, file->mapped_bytes);
    else
        free(file->memory);
    *file = (tenon_text_file){};
}

tenon_string_view tenon_strip_byte_order_mark(tenon_string_view text) {
    const bool has_mark = text.size >= 3 && memcmp(text.bytes, "\xef\xbb\xbf", 3) == 0;
    return has_mark ? (tenon_string_view){text.bytes + 3, text.size - 3} : text;
}

/* iconv also accepts the obsolete UTF-8 sequences above U+10FFFF, so find the first of those. */
static size_t get_length_within_unicode(const uint8_t *bytes, size_t size) {
    uint8_t max_byte = 0;
    for (size_t i = 0; i < size; i++) max_byte = bytes[i] > max_byte ? bytes[i] : max_byte;
    for (size_t i = 0; max_byte >= 0xf4 && i < size; i++)
        if (bytes[i] > 0xf4 || (bytes[i] == 0xf4 && bytes[i + 1] >= 0x90)) return i;
    return size;
}

size_t tenon_get_valid_utf8_length(tenon_string_view text) {
    iconv_t converter = iconv_open("WCHAR_T", "UTF-8");
    if (!is_open(converter)) return 0;
    char *input_next = (char *)text.bytes;
    size_t rest = strnlen(text.bytes, text.size);
    for (bool is_output_full = true; is_output_full;) {
        wchar_t discarded[4096];
        char *output_next = (char *)discarded;
        size_t available_bytes = sizeof discarded;
        is_output_full =
            iconv(converter, &input_next, &rest, &output_next, &available_bytes) == SIZE_MAX &&
            errno == E2BIG;
    }
    iconv_close(converter);
    return get_length_within_unicode((const uint8_t *)text.bytes,
                                     (size_t)(input_next - text.bytes));
}
