/* In-memory files and output buffers for the fuzz targets. */
#pragma once

#include "target.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct memory_file {
    int descriptor;
    char path[32];
} memory_file;

/* The caller closes the descriptor. */
static inline memory_file create_memory_file(const void *bytes, size_t size) {
    memory_file file = {memfd_create("fuzz", 0), ""};
    REQUIRE(file.descriptor >= 0 && write(file.descriptor, bytes, size) == (ssize_t)size);
    (void)snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}

/* Holds the bytes written to `stream`, as of its last flush. It must not move while it is open. */
typedef struct record {
    FILE *stream;
    char *bytes;
    size_t size;
} record;

static inline void record_open(record *self) {
    self->stream = open_memstream(&self->bytes, &self->size);
    REQUIRE(self->stream);
}

static inline void record_close(record *self) {
    REQUIRE(fclose(self->stream) == 0);
    free(self->bytes);
}

/* Appends the bytes and a zero byte as a separator. */
static inline void record_add(record *self, const void *bytes, size_t size) {
    REQUIRE(fwrite(bytes, 1, size, self->stream) == size && fputc(0, self->stream) == 0);
}

static inline void require_equal_records(record *a, record *b) {
    REQUIRE(fflush(a->stream) == 0 && fflush(b->stream) == 0);
    REQUIRE(a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0);
}
