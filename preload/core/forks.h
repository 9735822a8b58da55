// Registers the library's fork handlers.
#pragma once

// As pthread_atfork, for constructors. If the library was loaded late, they take effect at forks_watch_now.
// Until dlopen returns, a fork is kept waiting in a handler, and before glibc 2.36 none can be added
// meanwhile.
void forks_watch(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));
void forks_watch_now(void);
