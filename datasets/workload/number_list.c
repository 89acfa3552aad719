#include "datasets/workload/number_list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool tenon_parse_number_list(const char *text, tenon_number_list *list) {
    *list = (tenon_number_list){};
    if (!text || text[strspn(text, "0123456789.eE+-:")]) return false;
    for (size_t index = 0; index < TENON_MAX_DIMENSIONS; index++) {
        char *end;
        const double value = strtod(text, &end);
        if (end == text || !isfinite(value) || signbit(value)) return false;
        for (size_t i = index; i < TENON_MAX_DIMENSIONS; i++) list->values[i] = value;
        if (*end != ':') return !*end;
        text = end + 1;
    }
    return false;
}
