/* Appends formatted strings to a fixed buffer, and truncates what does not fit. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

typedef struct tn_string_writer {
    char *next;
    size_t capacity;
} tn_string_writer;

[[gnu::format(printf, 2, 3)]]
static inline void tn_append_format(tn_string_writer *writer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(writer->next, writer->capacity, format, arguments);
    va_end(arguments);
    size_t written = (size_t)length < writer->capacity ? (size_t)length : writer->capacity - 1;
    writer->next += written;
    writer->capacity -= written;
}
