#include "call.h"

#include <pthread.h>

PyObject *tenon_error, *argument_error;

/* Contexts are pooled so that their memory is reused. A call takes the first idle slot, so the
 * list's length is the peak number of concurrent calls. The GIL guards the list. */
typedef struct context_slot {
    struct context_slot *next;
    tenon_context *context;
    unsigned thread_count;
    bool is_in_use;
} context_slot;

static context_slot *slots;

/* The only thread on which Python runs signal handlers. */
static unsigned long main_thread_id;

static void reset_main_thread_after_fork(void) {
    main_thread_id = PyThread_get_thread_ident();
}

bool initialize_calls(void) {
    PyObject *threading = PyImport_ImportModule("threading");
    PyObject *thread = threading ? PyObject_CallMethod(threading, "main_thread", nullptr) : nullptr;
    PyObject *ident = thread ? PyObject_GetAttrString(thread, "ident") : nullptr;
    if (ident) main_thread_id = PyLong_AsUnsignedLong(ident);
    Py_XDECREF(ident);
    Py_XDECREF(thread);
    Py_XDECREF(threading);
    (void)pthread_atfork(nullptr, nullptr, reset_main_thread_after_fork);
    return !PyErr_Occurred();
}

static void destroy_context(context_slot *slot) {
    tenon_context_destroy(slot->context);
    slot->context = nullptr;
}

/* The n-th slot pools up to 1 / (4 n^2) of the available memory. The series converges, so the
 * total is below 42%. */
static bool create_context(context_slot *slot, size_t n, unsigned thread_count) {
    destroy_context(slot);
    tenon_context_options options = {.threads = thread_count}; /* the default pool_limit is 1/4 */
    if (n > 1) options.pool_limit = tenon_available_memory() / (4 * n * n);
    slot->thread_count = thread_count;
    return tenon_context_create(&options, &slot->context) == TENON_OK;
}

static context_slot *acquire_slot(unsigned thread_count) {
    context_slot **link = &slots;
    size_t n = 1;
    for (; *link && (*link)->is_in_use; link = &(*link)->next) n++;
    if (!*link) *link = PyMem_Calloc(1, sizeof **link);
    context_slot *slot = *link;
    if (!slot) return nullptr;
    if (thread_count == ANY_THREAD_COUNT) thread_count = slot->thread_count;
    slot->is_in_use = (slot->context && slot->thread_count == thread_count) ||
                      create_context(slot, n, thread_count);
    return slot->is_in_use ? slot : nullptr;
}

void destroy_idle_contexts(void) {
    for (context_slot *slot = slots; slot; slot = slot->next)
        if (!slot->is_in_use) destroy_context(slot);
}

static bool check_signals(void *state) {
    library_call *call = state;
    PyEval_RestoreThread(call->thread_state);
    bool has_exception = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    call->thread_state = PyEval_SaveThread();
    return has_exception;
}

void begin_call_on_context(library_call *call, tenon_context *context) {
    *call = (library_call){.context = context};
    bool is_main_thread = PyThread_get_thread_ident() == main_thread_id;
    tenon_context_set_interrupt(context, is_main_thread ? check_signals : nullptr, call);
    call->thread_state = PyEval_SaveThread();
}

bool begin_call(library_call *call, unsigned thread_count) {
    context_slot *slot = acquire_slot(thread_count);
    if (!slot) {
        PyErr_SetString(tenon_error, "out of memory");
        return false;
    }
    begin_call_on_context(call, slot->context);
    call->slot = slot;
    return true;
}

bool end_call(library_call *call, tenon_status status) {
    PyEval_RestoreThread(call->thread_state);
    /* "%s" also repairs a message that was truncated inside a UTF-8 character. */
    if (status != TENON_OK && !PyErr_Occurred())
        PyErr_Format(tenon_error, "%s", tenon_context_message(call->context));
    if (call->slot) call->slot->is_in_use = false;
    return status == TENON_OK;
}
