# CPython maps a stack for the frames of each thread state, and pymilter makes a state for each
# connection. Mapping, faulting in and unmapping that stack is dear, so the last one is kept.

cdef extern from *:
    """
    #define STACK_BYTES (16 * 1024)

    static PyObjectArenaAllocator usual;
    static void *spare_stack;

    static void *take_stack(void *context, size_t size) {
        void *kept = NULL;
        if (size == STACK_BYTES) kept = __atomic_exchange_n(&spare_stack, kept, __ATOMIC_ACQ_REL);
        return kept ? kept : usual.alloc(context, size);
    }

    static void keep_stack(void *context, void *used, size_t size) {
        if (size == STACK_BYTES) used = __atomic_exchange_n(&spare_stack, used, __ATOMIC_ACQ_REL);
        if (used) usual.free(context, used, size);
    }

    static void reuse_frame_stacks(void) {
        if (usual.alloc) return;
        PyObject_GetArenaAllocator(&usual);
        PyObject_SetArenaAllocator(&(PyObjectArenaAllocator){usual.ctx, take_stack, keep_stack});
    }
    """
    void reuse_frame_stacks()
