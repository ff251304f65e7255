from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer


cdef inline unsigned int *words_in(object array, Py_ssize_t count) except NULL:
    """The 32-bit words of a contiguous array, which the caller keeps alive.

    A typed memoryview would do the same, at ten times the cost.
    """
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void *words = view.buf
    cdef Py_ssize_t size = view.len
    PyBuffer_Release(&view)
    if size != 4 * count:
        raise ValueError(f"{size} bytes are not {count} words")
    return <unsigned int *>words
