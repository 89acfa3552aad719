/* The entry point of every C test program. It runs the tests whose names match its argument, a
 * wildcard pattern. Without an argument, it runs all but the slow ones, named `*_at_scale`. */
#include "testing.h"

CMFixtureFunction group_setup, group_teardown;
static struct CMUnitTest tests[256];
static size_t test_count;

void register_test(struct CMUnitTest test) {
    if (test_count == LENGTH(tests)) abort();
    tests[test_count++] = test;
}

int main(int argc, char **argv) {
    if (test_count == 0) return EXIT_FAILURE;
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    else
        cmocka_set_skip_filter("*_at_scale");
    return _cmocka_run_group_tests("tests", tests, test_count, group_setup, group_teardown);
}
