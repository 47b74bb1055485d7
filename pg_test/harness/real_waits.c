/*
 * libfaketime stops faking while it is inside these calls, so a signal handler that interrupts one
 * sees the real clock. Timeouts and deadlock checks would come late, and PostgreSQL 15's background
 * workers, which such a handler forks, would see the real clock for good. Preloaded ahead of
 * libfaketime, this keeps the calls out of its hands.
 */
#include <dlfcn.h>
#include <sys/epoll.h>
#include <sys/select.h>

#define CALL_REAL(name, ...) \
    static __typeof__(name) *real; \
    if (!real) \
        real = dlsym(dlopen("libc.so.6", RTLD_LAZY), #name); \
    return real(__VA_ARGS__)

int select(int count, fd_set *read, fd_set *write, fd_set *except, struct timeval *timeout)
{
    CALL_REAL(select, count, read, write, except, timeout);
}

int epoll_wait(int poller, struct epoll_event *events, int count, int timeout)
{
    CALL_REAL(epoll_wait, poller, events, count, timeout);
}
