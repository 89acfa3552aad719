/* A user's program, valid as C and as C++. It prints "3 rows". */
#include <stdio.h>
#include <tenon/tenon.h>

#if defined(REQUIRE_2011_STANDARD) && (__STDC_VERSION__ > 201112L || __cplusplus > 201103L)
#error "linking Tenon raised this program's language standard above C11 or C++11"
#endif

int main(void) {
    static const int64_t orders[] = {7, 3, 7, 9}, customers[] = {3, 7};
    static tenon_keys left, right;
    left.values = orders;
    left.rows = 4;
    right.values = customers;
    right.rows = 2;
    left.bits = right.bits = 64;

    tenon_context *context;
    if (tenon_context_create(NULL, &context) != TENON_OK) return 1;
    uint64_t row_count = 0;
    const tenon_status status = tenon_keys_count(context, &left, &right, NULL, &row_count);
    printf("%llu rows\n", (unsigned long long)row_count);
    tenon_context_destroy(context);
    return status != TENON_OK;
}
