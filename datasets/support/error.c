#include "datasets/support/error.h"

#include <stdarg.h>
#include <stdio.h>

bool tenon_error_set(tenon_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}
