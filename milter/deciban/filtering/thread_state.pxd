# pymilter keeps one Python thread state for each connection, and Debian's libmilter moves
# connections between threads. CPython expects a state to stay on its thread, and notes it in a
# thread-local slot. A slot that names a state which has moved on leads to freed memory. One that
# is empty aborts the process at PyGILState_Ensure, which NumPy calls as it allocates.
#
# So each callback puts its connection's state into the slot, and takes it out again. CPython does
# not export the slot's key, so it is found by its content, and then tried.
# tests/daemon/test_memory_safety.py runs the daemon under valgrind.
#
# From Python 3.14, a state also knows the bounds of its thread's stack. On another stack it seems
# about to overflow, and then puts off freeing every object, for ever.

cdef extern from *:
    """
    #include <limits.h>
    #include <pthread.h>

    static pthread_key_t state_slot;

    static int find_state_slot(void) {
        PyThreadState *own = PyThreadState_Get();
        for (state_slot = 0; state_slot < PTHREAD_KEYS_MAX; state_slot++) {
            if (pthread_getspecific(state_slot) == own) {
                pthread_setspecific(state_slot, NULL);
                int found = PyGILState_GetThisThreadState() == NULL;
                pthread_setspecific(state_slot, own);
                if (found) return 1;
            }
        }
        return 0;
    }

    static void follow_stack(PyThreadState *state) {
    #if PY_VERSION_HEX >= 0x030E0000
        static _Thread_local void *start;
        static _Thread_local size_t size;
        pthread_attr_t thread;
        if (!size && !pthread_getattr_np(pthread_self(), &thread)) {
            pthread_attr_getstack(&thread, &start, &size);
            pthread_attr_destroy(&thread);
        }
        if (PyUnstable_ThreadState_SetStackProtection(state, start, size)) PyErr_Clear();
    #endif
    }

    static void bind_thread_state(void) {
        pthread_setspecific(state_slot, PyThreadState_Get());
        follow_stack(PyThreadState_Get());
    }

    static void unbind_thread_state(void) { pthread_setspecific(state_slot, NULL); }
    """
    bint find_state_slot()
    void bind_thread_state()
    void unbind_thread_state()
