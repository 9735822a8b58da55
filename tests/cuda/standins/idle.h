// Functions of a stand-in that succeed and have nothing to do with memory.
#pragma once

#define PUBLIC __attribute__((visibility("default")))

#define DOES_NOTHING(name)                                                                                   \
    PUBLIC int name(void)                                                                                    \
    {                                                                                                        \
        return 0;                                                                                            \
    }

#define MAKES_HANDLE(name)                                                                                   \
    PUBLIC int name(void **handle)                                                                           \
    {                                                                                                        \
        static long something;                                                                               \
        *handle = &something;                                                                                \
        return 0;                                                                                            \
    }
