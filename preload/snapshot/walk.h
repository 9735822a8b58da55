// The walk, stage by stage. All of it runs in the copy, on one thread, and may leak and fault freely.
#pragma once

#include "preload/snapshot/addresses.h"
#include "preload/snapshot/guard.h"
#include "preload/snapshot/snapshot.h"

struct walk_request {
    uint32_t number;
    int fd;
    const struct snapshot_thread *threads, *caller;
    const struct native_frame *frames;
    int frame_count;
    uintptr_t caller_sp;
};

void walk_and_write(const struct walk_request *request);

// Gives native blocks their types and reference counts.
void types_identify(void);
void type_identify_old(object_id id);
enum object_class type_class_at(uintptr_t address);

// The object of a control block that was joined to it, or 0.
object_id type_managed_by(object_id control);

// Finds Python's objects and the references between them, and which of them the collector would free.
void python_objects_find(void);

// Adds the object if it is new. 0 if it cannot matter.
object_id python_object_at(uintptr_t address);

// Marks the objects that Python's collector tracks, and then those of them that it would keep.
void collector_find_tracked(uintptr_t interpreter, bool only_youngest);
void collector_imitate(void);
bool collector_has_frozen(object_id id); // false for one that is plainly alive

// Gives each Python object once, including those that are met through pointers meanwhile; then 0.
object_id python_objects_next(void);

// The Python object at exactly that address, which lies in `block`, if it looks like one.
object_id python_object_in(struct found block, uintptr_t address);

// Whether what would be the type of an object at that address is a type.
bool python_has_type(uintptr_t address);

// Whether an unclaimed block is a live object that nothing was seen to refer to.
bool python_buffer_is_object(object_id block);

// Whether an unclaimed block is a dead object that waits on one of Python's free lists.
bool python_buffer_is_spare(object_id block);

// Whether an unclaimed block is a live frame object, which is then added.
bool python_buffer_is_frame(object_id block);

// Finds the pointers in blocks and in the C parts of Python objects.
void pointers_find(void);

// The same for the Python objects that have been met since.
void pointers_find_in_python(void);

// A dict's or a list's pointer to what it keeps its items in.
void pointer_to_storage(object_id container, uintptr_t word);

// Whether a word outside the young objects points at one of them in a way that could own it.
bool pointer_could_own(uintptr_t word);

// Considers one word of `holder` as a pointer.
void pointer_consider(object_id holder, uintptr_t word, enum rank rank, enum link link, uint32_t slot);

// Finds the pointers in old blocks, in libraries' data and on stacks.
void roots_find(const struct walk_request *request);

// Keeps the edges that reference counts bear out.
void edges_check(void);

// Writes the objects made since start-up, and enough older ones to reach them.
bool graph_write(int fd);

// `path` holds PATH_MAX bytes.
void snapshot_path(char *path, uint32_t number, const char *suffix);
