/*
 * libfaketime stops faking while it is inside select(). PostgreSQL 15 forks background workers from
 * a signal handler that interrupts select(), so they would see the real clock for good. Preloaded
 * ahead of libfaketime, this keeps select() out of its hands.
 */
#include <dlfcn.h>
#include <sys/select.h>

int select(int count, fd_set *read, fd_set *write, fd_set *except, struct timeval *timeout)
{
    static __typeof__(select) *real;

    if (!real)
        real = dlsym(dlopen("libc.so.6", RTLD_LAZY), "select");
    return real(count, read, write, except, timeout);
}
