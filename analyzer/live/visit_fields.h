// Gives each field of a visit an assembler symbol, .Lname, for the stubs in arch/.
#pragma once

#include "schemas/visit.h"

#include <stddef.h>

#define FIELD_AT(name, offset)                                                                               \
    _Static_assert(offsetof(struct visit, name) == (offset), #name);                                         \
    __asm__(".set .L" #name ", " #offset)
FIELD_AT(page, 0);
FIELD_AT(entry, 8);
FIELD_AT(errno_location, 16);
FIELD_AT(pthread_create, 24);
FIELD_AT(pthread_self, 32);
FIELD_AT(pthread_detach, 40);
FIELD_AT(dlopen, 48);
FIELD_AT(dlsym, 56);
FIELD_AT(dlerror, 64);
FIELD_AT(blocked_signals, 72);
FIELD_AT(scratch, 80);
FIELD_AT(start_error, 104);
FIELD_AT(failure, 112);
FIELD_AT(linger, 120);
FIELD_AT(entry_name, 136);
FIELD_AT(library, 152);
FIELD_AT(register_atfork, 2216);
FIELD_AT(before_fork, 2224);
FIELD_AT(after_fork, 2232);
FIELD_AT(pid, 2240);
FIELD_AT(loading, 2244);
FIELD_AT(forks, 2248);
_Static_assert(sizeof(struct visit) == 2256, "the stub has this size too");
