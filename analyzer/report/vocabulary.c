#include "analyzer/report/vocabulary.h"

#include <ctype.h>
#include <string.h>

static const struct {
    const char *field, *value, *words;
} VOCABULARY[] = {
    {"kind", "leaks", "Leak"},
    {"kind", "grows", "Grows"},
    {"kind", "kept", "Kept"},
    {"kind", "minor", "Minor"},
    {"kind", "pinned", "Pinned"},

    {"absence", "cannot_tell", "Cannot tell"},
    {"absence", "some_growth", "No leak that fails the gate"},
    {"absence", "clean", "No leak"},

    {"held_by", "hook", "hooks"},
    {"held_by", "ctx_attribute", "ctx attributes"},
    {"held_by", "saved_tensor", "saved tensors"},
    {"held_by", "grad", ".grad"},
    {"held_by", "view", "views of larger storages"},
    {"held_by", "graph", "autograd history"},
    {"held_by", "python", "Python references"},
    {"held_by", "native", "C or C++ references"},

    {"reach", "rooted", "It is reachable from the program."},
    {"reach", "uncollectable_cycle",
     "This cycle passes through C++, where Python's collector cannot follow: gc.collect() will never free "
     "it."},
    {"reach", "awaiting_gc",
     "Nothing else refers to this cycle: gc.collect() could free it, but has not yet."},
    {"reach", "unreachable", "Nothing points at it."},
    {"reach", "unseen_holder",
     "A reference count shows one more owner of the first object, which was not found."},
    {"reach", "unknown", "No snapshot shows it."},

    {"role", "optimizer_state", "optimizer state"},
    {"role", "saved_for_backward", "saved for backward"},
    {"role", "model_cache", "cache between calls"},
    {"role", "communication", "communication buffers"},
    {"role", "other_tensors", "other tensors"},
    {"role", "private_pools", "private pools"},
    {"role", "cache", "cache and fragmentation"},
    {"role", "outside_pytorch", "outside PyTorch"},
    {"role", "imports", "imports and start-up"},
    {"role", "python", "Python objects"},
    {"role", "native", "arrays and native memory"},

    {"amount", "live_bytes", "live"},
    {"amount", "driver_bytes", "from the driver"},
    {"amount", "reserved_bytes", "reserved by PyTorch"},
    {"amount", "tensor_bytes", "in its tensors"},
    {"amount", "pool_bytes", "idle in private pools"},
    {"amount", "outside_bytes", "outside PyTorch"},

    {"snapshot", "loop", "during the loop"},
    {"snapshot", "time", "by time"},
    {"snapshot", "request", "on request"},
    {"snapshot", "label", "by the program"},
    {"snapshot", "out_of_memory", "at out of memory"},
    {"snapshot", "memory_limit", "near the memory limit"},
    {"snapshot", "exit", "at exit"},

    {"phase", "forward", "in the forward pass"},
    {"phase", "backward", "in the backward pass"},
    {"phase", "optimizer", "in the optimizer's step"},
    {"phase", "evaluation", "in evaluation"},
    {"phase", "generation", "in generation"},
    {"phase", "loading", "while loading"},
    {"phase", "saving", "while saving"},

    {"earlier", "output", "the result of an earlier call of the model"},
    {"earlier", "graph", "the graph of an earlier call of the model"},
    {"earlier", "gradients", "the gradients of an earlier backward pass"},

    {"part", "python", "Python objects"},
    {"part", "native", "arrays and native memory"},
    {"part", "allocator_free", "free in malloc"},
    {"part", "copied_on_write", "copied from the parent"},
    {"part", "files", "libraries and mapped files"},
    {"part", "tracer", "leaktrace"},

    {"resident_cause", "free_in_heap", "is free in malloc's heap"},
    {"resident_cause", "free_in_arenas", "is free in malloc's arenas"},
    {"resident_cause", "copy_on_write", "was copied on write"},
    {"resident_cause", "own_allocator", "was mapped by a library"},
    {"resident_cause", "processes", "child processes"},
    {"resident_cause", "shared_segments", "shared-memory segments"},
};

const char *vocabulary_words(const char *field, const char *value)
{
    for (size_t i = 0; i < sizeof VOCABULARY / sizeof *VOCABULARY; i++)
        if (!strcmp(VOCABULARY[i].field, field) && !strcmp(VOCABULARY[i].value, value))
            return VOCABULARY[i].words;
    return value;
}

struct phrase vocabulary_heading(const char *field, const char *value)
{
    struct phrase words = phrase("%s", vocabulary_words(field, value));
    for (char *letter = words.text; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return words;
}

json_t *vocabulary_json(void)
{
    json_t *all = json_object();
    for (size_t i = 0; i < sizeof VOCABULARY / sizeof *VOCABULARY; i++) {
        if (!json_object_get(all, VOCABULARY[i].field))
            json_object_set_new(all, VOCABULARY[i].field, json_object());
        json_object_set_new(json_object_get(all, VOCABULARY[i].field), VOCABULARY[i].value,
                            json_string(VOCABULARY[i].words));
    }
    return all;
}
