// The numbers that stand between a trace and its verdict. docs/how-it-works.md gives the reasons.
#pragma once

enum {
    // Repeats
    REPEATS_TO_FAIL = 3,
    REPEATS_TO_PASS = 5,
    DOZEN = 12, // a loop with fewer runs may be over epochs or folds
    BACKWARDS_IN_AN_EPOCH = 16,
    NEGLIGIBLE = 16, // one part in so many

    // Sizes
    DEFAULT_MAX_BYTES_PER_STEP = 16 * 1024,
    DEFAULT_MAX_BYTES_PER_MINUTE = 1 << 20,
    UNTRACKED_BYTES_PER_STEP = 1 << 20,
    ARENA_BYTES = 64 << 20, // one heap of a thread's arena, in glibc
    LEAST_WORK = 256 << 10, // allocated by a loop without tensors
    LEAST_KEPT = 4 << 20,
    LARGE_GAIN = 16 << 20,
    LARGE_GAIN_SHARE = 20, // one part in so many
    LIMIT_SHARE = 4,       // likewise, of the memory limit, that a full container may take

    // Time
    LEAST_SECONDS = 1,
    LONG_LIVED_SECONDS = 30
};
