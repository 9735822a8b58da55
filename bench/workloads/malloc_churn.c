// Allocator churn: mixed sizes, cross-thread frees, 1024 call paths about 20 frames deep.
// Build: cc -O2 -g -fomit-frame-pointer -pthread malloc_churn.c -o malloc_churn
// Usage: malloc_churn [steps per thread] [threads]    (one allocation per step)
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

enum { DEPTH = 16, PATHS = 1024, SLOTS = 4096, MAILBOXES = 256, MAX_THREADS = 64 };

struct worker {
    _Alignas(64) pthread_t thread;
    uint64_t rng, sum;
    void *slots[SLOTS];
};

static long steps = 6000000;
static struct worker workers[MAX_THREADS];
static _Atomic(void *) mailboxes[MAILBOXES];

static uint64_t next_random(struct worker *w)
{
    w->rng = w->rng * 6364136223846793005u + 1442695040888963407u;
    return w->rng >> 24;
}

// 90% up to 256 B, 9.9% up to 4 KiB, 0.1% up to 256 KiB.
static size_t pick_size(struct worker *w)
{
    uint64_t r = next_random(w), bucket = r % 1000;
    return 1 + (r >> 12) % (bucket < 900 ? 256 : bucket < 999 ? 4096 : 262144);
}

static OPAQUE void replace_block(struct worker *w)
{
    uint64_t r = next_random(w);
    size_t size = pick_size(w);
    void **slot = &w->slots[r % SLOTS], *old = *slot;
    unsigned kind = (r >> 12) % 16;

    if (kind == 0) {
        *slot = realloc(old, size);
    } else {
        if (kind <= 2) // hand the block over, and free one that some thread left here
            old = atomic_exchange(&mailboxes[(r >> 16) % MAILBOXES], old);
        free(old);
        *slot = kind == 3 ? calloc(1, size) : malloc(size);
    }
    if (!*slot)
        abort();
    *(volatile char *)*slot = 1;
    w->sum += size;
}

// Two bits of `path` choose each next frame. The frames differ in size, and the
// work after the call keeps the compiler from turning it into a jump.
typedef void hop(struct worker *w, uint32_t path, int depth);
static hop hop0, hop1, hop2, hop3;
static hop *const hops[] = {hop0, hop1, hop2, hop3};

#define DEFINE_HOP(n)                                                                                        \
    static OPAQUE void hop##n(struct worker *w, uint32_t path, int depth)                                    \
    {                                                                                                        \
        volatile char frame[16 + 32 * (n)];                                                                  \
        frame[0] = n;                                                                                        \
        if (depth > 1)                                                                                       \
            hops[path & 3](w, path >> 2, depth - 1);                                                         \
        else                                                                                                 \
            replace_block(w);                                                                                \
        w->sum += frame[0];                                                                                  \
    }
DEFINE_HOP(0)
DEFINE_HOP(1)
DEFINE_HOP(2)
DEFINE_HOP(3)

static void *run(void *arg)
{
    struct worker *w = arg;
    for (long i = 0; i < steps; i++)
        hop0(w, (uint32_t)(next_random(w) % PATHS) * 2654435761u, DEPTH);
    for (int i = 0; i < SLOTS; i++)
        free(w->slots[i]);
    return NULL;
}

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
    int threads = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 2;
    if (argc > 1)
        steps = strtol(argv[1], NULL, 10);
    if (steps < 0 || threads < 1 || threads > MAX_THREADS) {
        fprintf(stderr, "usage: %s [steps per thread] [threads, 1-%d]\n", argv[0], MAX_THREADS);
        return 2;
    }

    uint64_t checksum = 0;
    double start = now();
    for (int i = 0; i < threads; i++) {
        workers[i].rng = i + 1;
        if (pthread_create(&workers[i].thread, NULL, run, &workers[i]))
            abort();
    }
    for (int i = 0; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        checksum += workers[i].sum;
    }
    double elapsed = now() - start;

    for (int i = 0; i < MAILBOXES; i++)
        free(mailboxes[i]);
    printf("checksum=%" PRIu64 "\nloop_seconds=%.4f\n", checksum, elapsed);
    return 0;
}
