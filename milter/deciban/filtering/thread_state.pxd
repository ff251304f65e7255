# pymilter keeps one Python thread state for each connection, and Debian's libmilter moves
# connections between threads. From 3.12 on, CPython makes a state the default of the first thread
# that runs it, and writes to it through that thread even after another has freed it.
#
# Running a spare state takes that place from the connection's own, and marking the latter as
# bound keeps every thread from adopting it again. The field is private to CPython, so
# tests/daemon/test_memory_safety.py runs the daemon under valgrind.

cdef extern from *:
    """
    static void unbind_thread_state(void) {
    #if PY_VERSION_HEX >= 0x030C0000
        PyThreadState *spare = PyThreadState_New(PyInterpreterState_Get());
        if (spare != NULL) {
            PyThreadState *own = PyThreadState_Swap(spare);
            own->_status.bound_gilstate = 1;
            PyThreadState_Swap(own);
            PyThreadState_Clear(spare);
            PyThreadState_Delete(spare);
        }
    #endif
    }
    """
    void unbind_thread_state()
