// Optional calls for a traced program. Nothing needs linking, and untraced they do nothing.
#ifndef LEAKTRACE_H
#define LEAKTRACE_H

#ifdef __cplusplus
extern "C" {
#endif

// Defined by libleaktrace.so; null when it is not preloaded.
void leaktrace_step(void) __attribute__((weak));
void leaktrace_snapshot(const char *label) __attribute__((weak));

// The address goes through the GOT, so that it is looked up at run time in a non-PIE program too.
#ifdef __aarch64__
#define LEAKTRACE_ADDRESS(name, result)                                                                      \
    __asm__(".weak " #name "\n\tadrp %0, :got:" #name "\n\tldr %0, [%0, :got_lo12:" #name "]" : "=r"(result))
#else
#define LEAKTRACE_ADDRESS(name, result)                                                                      \
    __asm__(".weak " #name "\n\tmovq " #name "@GOTPCREL(%%rip), %0" : "=r"(result))
#endif

// Marks the boundary between two steps of the program's loop. Marked steps replace inferred ones.
static inline void leaktrace_step_if_traced(void)
{
    void (*step)(void);
    LEAKTRACE_ADDRESS(leaktrace_step, step);
    if (step)
        step();
}

// Records who holds what, now. `label` may be null.
static inline void leaktrace_snapshot_if_traced(const char *label)
{
    void (*snapshot)(const char *);
    LEAKTRACE_ADDRESS(leaktrace_snapshot, snapshot);
    if (snapshot)
        snapshot(label);
}

#define leaktrace_step() leaktrace_step_if_traced()
#define leaktrace_snapshot(label) leaktrace_snapshot_if_traced(label)

#ifdef __cplusplus
}
#endif
#endif
