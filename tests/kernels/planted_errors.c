/* Performs the invalid write that its argument names. AddressSanitizer must report each one. */
#include "runtime/job.h"

#include <stdio.h>

static char *get_invalid_address(tn_job *job, const char *error) {
    tn_arena arena = {};
    tn_buffer buffer = {};
    char *block = tn_allocate_scratch(job, 100), *item = tn_arena_allocate(job, &arena, 64);
    tn_arena_allocate(job, &arena, 64);
    tn_buffer_reserve(job, &buffer, 1000);
    if (strcmp(error, "block_overrun") == 0) return block + 100;
    if (strcmp(error, "block_underrun") == 0) return block - 1;
    if (strcmp(error, "arena_overrun") == 0) return item + 64;
    if (strcmp(error, "buffer_overrun") == 0)
        return (char *)tn_buffer_reserve(job, &buffer, 100) + 100;
    tn_free(block);
    tn_arena_free(&arena);
    if (strcmp(error, "block_use_after_free") == 0) return block;
    if (strcmp(error, "arena_use_after_free") == 0) return item;
    return nullptr;
}

int main(int argument_count, char **arguments) {
    tenon_context *context;
    tn_job job;
    if (argument_count != 2 || tenon_context_create(nullptr, &context) != TENON_OK) return 2;
    if (!tn_job_begin(&job, context)) return 2;
    volatile char *address = get_invalid_address(&job, arguments[1]);
    if (!address) return 2;
    (void)fputs("about to write\n", stderr);
    *address = 1;
    tn_job_end(&job);
    tenon_context_destroy(context);
}
