cdef extern from *:
    # No access to memory moves across it, in the compiler or in the processor.
    void memory_fence "__sync_synchronize"()
