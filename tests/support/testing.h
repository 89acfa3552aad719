/* cmocka, self-registering tests for main.c to run, and utilities that all C tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

void register_test(struct CMUnitTest test);
extern CMFixtureFunction group_setup, group_teardown;

/* Takes the fields of a CMUnitTest that follow its name. The priority keeps source order. */
#define REGISTER_TEST(name, ...)                                                                   \
    [[gnu::constructor(1000 + __LINE__)]] static void register_##name(void) {                      \
        register_test((struct CMUnitTest){#name, __VA_ARGS__});                                    \
    }

/* Defines and registers a test. The body follows, with the fixture's `void **state` in scope. */
#define TEST_WITH_FIXTURES(name, setup, teardown)                                                  \
    static void name(void **state);                                                                \
    REGISTER_TEST(name, name, .setup_func = (setup), .teardown_func = (teardown))                  \
    static void name([[maybe_unused]] void **state)

#define TEST(name) TEST_WITH_FIXTURES(name, nullptr, nullptr)

/* Sets the fixtures that run once, before the first and after the last test of the program. */
#define GROUP_FIXTURES(setup, teardown)                                                            \
    [[gnu::constructor]] static void register_group_fixtures(void) {                               \
        group_setup = (setup);                                                                     \
        group_teardown = (teardown);                                                               \
    }

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#define assert_ok(status) assert_int_equal(status, TENON_OK)

static inline void assert_contains(const char *text, const char *substring) {
    if (!strstr(text, substring)) fail_msg("\"%s\" does not contain \"%s\"", text, substring);
}

/* Zeroed memory of exactly this size, so that a sanitizer sees any read past its end. */
static inline void *allocate_or_abort(size_t count, size_t size) {
    if (count > PTRDIFF_MAX / size) abort();
    void *memory = count ? calloc(count, size) : malloc(1);
    if (!memory) abort();
    return memory;
}

/* SplitMix64's finaliser: a bijection that scatters its input's bits. */
static inline uint64_t mix_bits(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

/* A seeded random number in [0, bound). */
static inline uint64_t sample_below(uint64_t *seed, uint64_t bound) {
    if (bound == 0) abort();
    return mix_bits(*seed += 0x9e3779b97f4a7c15) % bound;
}
