cdef extern from "<arpa/inet.h>":
    enum:
        AF_INET6
    int inet_pton(int family, const char *text, void *address)
    const char *inet_ntop(int family, const void *address, char *text, unsigned size)
