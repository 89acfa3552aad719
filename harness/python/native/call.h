/* Brackets a library call: it runs on a pooled context, without the GIL, and Ctrl-C cancels it. */
#pragma once

#include <Python.h>
#include <tenon/tenon.h>

/* tenon.Error, and its subclass tenon.ArgumentError, which is also a TypeError. */
extern PyObject *tenon_error, *argument_error;

typedef struct library_call {
    tenon_context *context;
    struct context_slot *slot;
    PyThreadState *thread_state;
} library_call;

/* A function that returns false has set an exception. */
bool initialize_calls(void);

/* For a single-threaded call: reuses any idle context, and so preserves its memory pool. */
constexpr unsigned ANY_THREAD_COUNT = UINT_MAX;

/* Acquires a context and releases the GIL. A `thread_count` of 0 selects the default. */
bool begin_call(library_call *call, unsigned thread_count);

/* begin_call() with a context that the caller owns. */
void begin_call_on_context(library_call *call, tenon_context *context);

/* Reacquires the GIL and releases the context. An explanation is valid until Python code runs. */
bool end_call(library_call *call, tenon_status status);

/* Frees the contexts that are not in use, including their memory pools. */
void destroy_idle_contexts(void);
