// The trace format: the contract between libleaktrace.so, which writes it, and the analyzer.
//
// A trace is a directory. Each process image has the files below, whose stem is HOST-PID-IDENTITY-IMAGE.
// Integers are little-endian.
//
//   STEM.ltlog     a file_header, then records; append-only. Named .ltpart until it says whose it is
//   STEM.ltring    extents: each thread's ring and the sites' totals. Removed once the log holds it all
//   STEM.N.ltsnap  snapshot N: a file_header, then records. Named .ltpart while it is being written
//   HASH.ltsrc     the text of one source file, shared between processes
//   CAP.ltfull     empty; touched when the directory reaches a LEAKTRACE_MAX_SIZE of CAP bytes
//   HOST.ltturn    empty; locked while a process on that host writes a snapshot
//   PID.ltlease    empty; locked while `leaktrace attach` records that process (see visit.h)
//
// A writer holds flock(LOCK_EX) on its log, and on a .ltpart, for as long as it lives.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { TRACE_VERSION = 3, OLDEST_TRACE_VERSION = 1 }; // differences are noted where they apply

#define LOG_SUFFIX ".ltlog"
#define RING_SUFFIX ".ltring"
#define SNAPSHOT_SUFFIX ".ltsnap"
#define PARTIAL_SUFFIX ".ltpart"
#define SOURCE_SUFFIX ".ltsrc"
#define FULL_SUFFIX ".ltfull"
#define TURN_SUFFIX ".ltturn"
#define IGNORE_FILE ".gitignore" // in a directory that leaktrace made, since a trace may hold secrets
#define IGNORE_EVERYTHING "*\n"
#define REQUEST_FILE "snapshot.ltreq" // touched to ask the running processes for a snapshot

#define LOG_MAGIC "LEAKLOG"
#define SNAPSHOT_MAGIC "LEAKSNP"

// Fields that change are single sealed words, so that a kill cannot leave one half-written.
struct file_header {
    char magic[8];
    uint32_t version;
    uint32_t unused;
    uint64_t length; // sealed: the bytes written so far, this header included
    uint64_t ending; // sealed: enum ending, ENDING_COMPACTED, and the exit code << 8
    uint64_t losses; // sealed: enum loss
};

// Since version 2, ENDING_DETACHED: `leaktrace attach` stopped recording, and the process went on.
enum ending { ENDING_NONE, ENDING_EXIT, ENDING_EXEC, ENDING_DETACHED, ENDING_MASK = 3 };
enum { ENDING_COMPACTED = 4 }; // the last sample holds every event, so the ring file is not needed

enum loss {
    LOSS_DISK = 1,             // the disk or a file size limit
    LOSS_SIZE_CAP = 2,         // LEAKTRACE_MAX_SIZE
    LOSS_MEMORY = 4,           // no address space for the tracer's tables
    LOSS_OVERFLOW = 8,         // of a ring, or of the events of a signal handler that interrupted the tracer
    LOSS_NO_MAPPING = 16,      // the file system has no shared mappings
    LOSS_CHILD = 32,           // a child could leave no log of its own
    LOSS_SNAPSHOT = 64,        // a snapshot could not be written
    LOSS_EARLIER_BLOCKS = 128, // after an attach, malloc's heaps could not all be read
    LOSS_ANNOUNCED = 1 << 15   // no loss: this process or a child has warned on standard error
};

// A record is this header and a payload of varints (LEB128; "signed" ones are zigzagged) and strings (a
// varint length, then bytes). Readers skip unknown types, and ignore what follows the fields that they know.
struct record_header {
    uint32_t type_and_length; // the type in the low 8 bits
    uint32_t checksum;        // record_checksum()
};
enum { RECORD_MAX_PAYLOAD = 16384 };

// Modules, functions, stacks, layers, sites and strings are each numbered from 1 in the order of their
// records; 0 is none.
enum record_type {
    // pid, parent pid, identity, parent's identity, image, start (Unix ns), rank + 1, forked, host, argc,
    // argv..., name_hash of LEAKTRACE_RUN; since version 2, that of LEAKTRACE_COMMAND
    RECORD_PROCESS = 1,
    RECORD_MODULE, // path, build id
    // file, name, whether it is loose (neither installed nor Python's own), the HASH of its .ltsrc or 0
    RECORD_FUNCTION,
    // parent stack, enum frame_kind, function or module, line or offset in the module; since version 3, the
    // offset of its expression in a Python function
    RECORD_STACK,
    // enum site_kind, device + 1, stack, the caller's module, its offset; since version 2, its layer if any
    RECORD_SITE,
    // Repeated: site, signed bytes, signed blocks; since version 3, how far its bytes fell below both the old
    // total and the new in between, and how far they rose above both. They belong to the next sample. In
    // version 2, a site may have two in a row: down to its lowest, and up from there
    RECORD_DELTAS,
    // ns since the start, 0 (in version 1, the site of a loop that made a step), private resident bytes or 0;
    // since version 2, how many blocks have been allocated outside start-up and imports; since version 3,
    // whether operators' reads are being observed
    RECORD_SAMPLE,
    // number, enum snapshot_reason, label; since version 2, enum collector. Taken at the sample before it
    RECORD_SNAPSHOT,
    RECORD_OUT_OF_MEMORY, // device + 1, bytes asked for, stack, failures so far
    RECORD_WARNING,       // whether events were lost, text; since version 2, enum blind_spot or 0
    // Since version 2: a folder that packages are imported from, with its slash; then names of the .dist-info
    // and .egg-info in it. One folder may take several records
    RECORD_PACKAGES,
    // These came with version 2.
    RECORD_LAYER, // an nn.Module's place in a model: its parent layer, its name there, its class
    // Repeated: site, signed bytes, signed blocks, and two numbers that are not used. They replace the site's
    // last,
    // from the next RECORD_PEAK on
    RECORD_PEAK_SITES,
    // A device's highest total of live memory so far: device + 1, ns since the start, samples before it, the
    // site of the last tensor data allocated. Since version 3, "so far" may start again
    RECORD_PEAK,
    // Of the sample before it: resident bytes, how many are anonymous, a block's that may be untouched yet,
    // signed growth of the main heap since the start; in later traces, about how many are the tracer's;
    // from version 3, the tightest limit on memory, or the machine's, or 0
    RECORD_RESIDENT,
    // Just after the sample before it: how many figures, each enum census_figure; then repeated: enum
    // census_item, name, site, bytes, bytes mapped
    RECORD_CENSUS,
    RECORD_COUNTS, // the highest so far of each enum count_kind
    // These came with version 3. They belong to the next sample, and are about blocks from before the last.
    // Repeated: site, birth (samples before it), bytes, blocks, how many runs of its statement had begun
    // since the last sample
    RECORD_DEATHS,
    // Repeated: site, birth, bytes, a stack that read them or 0. Tensor data that an operator took, or nodes
    // that a backward pass ran, after a later run of the statement that made them had begun
    RECORD_READS,
    // A child was waited for: its pid, or 0 for that of system(); in ns since the start, when the wait began
    // and when it ended; the signal that ended it, or 0
    RECORD_CHILD_END,
    // Of the sample before it: repeated: the address of a container of some earlier snapshot, its length now
    RECORD_LENGTHS,
    // Repeated: site, birth, bytes, 0. Those of RECORD_DEATHS that Python's collector freed, before the
    // script ended
    RECORD_COLLECTED,
    // Repeated: enum window_event, and its fields. An empty one says that there is no room for more
    RECORD_WINDOW = 30,
    // A site of tensor data that is private mappings of files; then the bytes of those that are live, or of
    // all that have ended; how many of them are resident; and how many were written. 0 if not measured
    RECORD_MAPPED_TENSORS = 31,

    RECORD_STRING = 32, // text
    // Objects are numbered from 0. Repeated: enum object_class, enum object_flag, type (a string), site,
    // bytes, birth (samples before it), unexplained references, then as flagged:
    //   OBJECT_SUMMARY   how many objects it stands for. Its bytes are their total, its edges may be any
    //                    member's, and the rest describes one of them
    //   OBJECT_LABELLED  label (a string)
    //   OBJECT_PLACED    enum frame_kind, file or module (a string), line or offset, whether it is loose
    //   OBJECT_SIZED     length (a running frame's is its depth), maximum length or 0
    //   OBJECT_SHAPED    dtype (c10::ScalarType + 1, or 0), bytes viewed or 0, dimensions, each size
    RECORD_OBJECTS,
    RECORD_EDGES, // repeated: signed step from the last source, signed target less source, enum link, name
    RECORD_END,   // objects, edges
    RECORD_CONTAINERS // since version 3, before the end. Repeated: an object whose length is followed, its
                      // address
};

// A window is a stretch of the run in which each event of tensor data of WINDOW_BLOCK bytes or more is
// logged. Blocks and nodes go by their addresses. Texts and shapes are each numbered from 1, across all
// windows.
enum { WINDOW_BLOCK = 16 << 10 };
enum window_event {
    WINDOW_OPEN,  // samples before it, ns since the start
    WINDOW_CLOSE, // whether it was cut short. The last window has none if the process ended in it
    WINDOW_TEXT,  // a string
    WINDOW_SHAPE, // c10::ScalarType + 1, dimensions, each size
    WINDOW_ALIVE, // as the window opened: address, site, bytes, birth (samples before it)
    WINDOW_DEATH, // address
    WINDOW_REST,  // device + 1, and its live bytes that are neither tensor data nor mappings
    // A variable leads to a block: address, name (a text), the stack of its frame, enum variable_kind, enum
    // holding_flag. One look gives up to three for each block, the nearest first
    WINDOW_HOLDING,
    WINDOW_NODE_RUN, // a backward pass begins a node: address, name (a text)
    // An outermost operator, which the following events belong to: name (a text; 0 outside any), stack,
    // layer, enum operator_flag
    WINDOW_OPERATOR,
    WINDOW_BIRTH,     // as WINDOW_ALIVE
    WINDOW_READ,      // address, the tensor's shape, its offset in elements
    WINDOW_SAVE,      // address: autograd saves it
    WINDOW_STORAGE,   // address: the program is given its storage, as in saving and loading
    WINDOW_SHARE,     // address: NumPy or another library is given its data
    WINDOW_NODE_MADE, // address
    WINDOW_BACKWARD,  // backward() is called
    WINDOW_FAILURE,   // an allocation fails
    WINDOW_OWNER,     // address, the layer whose parameter it is
    WINDOW_EVENTS
};
enum operator_flag {
    OPERATOR_IN_NODE = 1,
    OPERATOR_BEGINS_CALL = 2
}; // the second, of an outermost nn.Module
enum variable_kind {
    VARIABLE_LOCAL,
    VARIABLE_GLOBAL,
    VARIABLE_ATTRIBUTE,
    VARIABLE_EXCEPTION,
    VARIABLE_KINDS
};
enum holding_flag {
    HOLDING_BY_GRAPH = 1,
    HOLDING_AS_PARAMETER = 2,
    HOLDING_BY_EXCEPTION = 4
}; // what lies on the way to the block

enum frame_kind {
    FRAME_PYTHON,
    FRAME_NATIVE,
    FRAME_IMPORT, // stands for everything that an import statement runs in libraries
    FRAME_STARTUP // everything before main, or before the interpreter is up
};

// A site is a counter. Kinds before SITE_FIRST_COUNT count live bytes and blocks; the others count
// occurrences, in `blocks`.
enum site_kind {
    SITE_MALLOC,
    SITE_PYTHON,
    SITE_MAPPING,
    SITE_TENSOR_DATA,
    SITE_TENSOR, // a TensorImpl
    SITE_NODE,   // an autograd Node
    SITE_DEVICE_BLOCK,
    SITE_DEVICE_RESERVED, // contains the device's blocks and pools, or the host's pinned tensors
    SITE_DEVICE_OTHER,
    SITE_PINNED,
    // The part of a private pool that is in no block. In version 1, later kinds are one less
    SITE_DEVICE_POOL,
    SITE_FIRST_COUNT,
    SITE_TENSORS_BORN = SITE_FIRST_COUNT,
    SITE_NODES_BORN,
    SITE_SAVES,
    SITE_RELEASES,
    SITE_HOOKS,
    SITE_BACKWARDS,
    // Runs of the stack's statement; since version 3, with the bytes allocated from each to the next. Version
    // 1 has only those at the head of a loop
    SITE_RUNS,
    SITE_REPEATS, // further runs, seen only as the statement's first allocation again
    SITE_MARKED_STEP,
    SITE_OPTIMIZER_STEPS, // since version 3, at the statement that called step()
    SITE_INNER_LOOP, // likewise; it says that the repeats of its stack are rounds of a loop inside one call
    // These came with version 3. The first three count what is alive, each as a block of one byte
    SITE_THREAD,
    SITE_CHILD,
    SITE_DESCRIPTOR,
    SITE_DELETED_FILE, // those of the stack's descriptors whose files were seen to be deleted
    SITE_SCRIPT_END,   // Python's main script returned
    SITE_ERRORS,       // exceptions that left the function of the stack's innermost frame, from there
    // Those of the stack's threads and children that were started as an executor's workers. Each executor's
    // first is a byte
    SITE_EXECUTOR_WORKERS,
    SITE_KINDS
};
enum { HANDLE_KINDS = SITE_DESCRIPTOR - SITE_THREAD + 1 };
enum { SITE_BITS = 22, SITE_UNKNOWN = 1 }; // site 1 takes host blocks whose stack could not be recorded

enum snapshot_reason {
    REASON_LOOP, // work has repeated, or memory has risen
    REASON_TIME, // only in version 1
    REASON_REQUEST,
    REASON_LABEL,
    REASON_OUT_OF_MEMORY,
    REASON_MEMORY_LIMIT,
    REASON_EXIT,
    REASON_COUNT
};

// Whether Python's collector was running by itself.
enum collector { COLLECTOR_UNKNOWN, COLLECTOR_ON, COLLECTOR_OFF };

// What a trace cannot show, though it lost no event. The past is what came before an attach; its blocks are
// in the snapshots, under FRAME_STARTUP, but in no total.
enum blind_spot {
    BLIND_TO_PYTHON = 1,
    BLIND_TO_HOLDERS = 2,
    BLIND_TO_CHILD = 4,
    BLIND_TO_PAST = 8,
    // An untraced program that may have run Python. Its warning goes on: when it was started, and last seen
    // (ns since the start). The second is 0 if it replaced this process, whose parent then sees its end
    BLIND_TO_PYTHON_CHILD = 16,
    BLIND_TO_HOOK = 32,  // PyTorch's calls do not reach a hook that is needed
    BLIND_TO_DEVICE = 64 // tensors came from an allocator that is not seen
};

// In ns. An untraced child that lasts so long may be the job.
enum { CHILD_LONG_LIVED = 500 * 1000 * 1000 };

// The first are parts of resident memory, in bytes, and add up to it.
enum census_figure {
    CENSUS_TENSORS,
    CENSUS_PYTHON,
    CENSUS_NATIVE,
    CENSUS_COPIED, // inherited from the parent, and no longer shared with it
    CENSUS_FREE_IN_HEAP,
    CENSUS_FREE_IN_ARENAS,
    CENSUS_FILES_MAPPED,
    CENSUS_SHARED,    // shared-memory segments
    CENSUS_INHERITED, // still shared with the parent
    CENSUS_STACKS,
    CENSUS_TRACER,
    CENSUS_UNEXPLAINED,
    CENSUS_PARTS,
    CENSUS_OWN_SHARE = CENSUS_PARTS, // of the segments, each page divided among those who map it
    CENSUS_LIMIT,                    // in version 2; it has moved to RECORD_RESIDENT
    CENSUS_FIGURES
};

enum count_kind { COUNT_THREADS, COUNT_CHILDREN, COUNT_SEGMENTS, COUNT_KINDS };

enum census_item {
    ITEM_FILE,         // the end of a data file's path, and its resident bytes
    ITEM_LIBRARY,      // a library's file name, and the resident bytes of what it mapped for itself
    ITEM_COPIED,       // a site in the parent's log, and the bytes of its blocks that lie on copied pages
    ITEM_TOUCHED,      // a site of private mappings, their resident bytes, and their size
    ITEM_TOUCHED_FILE, // the same for shared mappings of files
    ITEM_KINDS
};

enum object_class {
    CLASS_BLOCK,         // native memory of no known type
    CLASS_NATIVE,        // a C++ object with RTTI
    CLASS_DATA,          // tensor data, device memory or a shared mapping; never read
    CLASS_TENSOR,        // c10::TensorImpl
    CLASS_STORAGE,       // c10::StorageImpl
    CLASS_META,          // AutogradMeta
    CLASS_NODE,          // autograd Node
    CLASS_HOOK,          // a C++ hook object on a tensor or a node
    CLASS_SAVED_HOOKS,   // SavedVariableHooks
    CLASS_PYTHON,        // any other Python object
    CLASS_PYTHON_BUFFER, // memory of Python's allocator that is no object: a list's items, a dict's keys
    CLASS_GLOBALS,       // a module's dict
    CLASS_FRAME,         // a running Python frame
    CLASS_NATIVE_FRAME,  // a native frame, or another thread's whole stack
    CLASS_STATIC,        // a word of a library's data
    CLASS_COUNT
};

enum object_flag {
    OBJECT_ROOT = 1,
    OBJECT_COUNTED = 2,     // has a reference count, which its incoming edges were checked against
    OBJECT_COLLECTABLE = 4, // Python's collector would free it now; for a buffer, it is on a free list
    OBJECT_LABELLED = 8,
    OBJECT_PLACED = 16,
    OBJECT_SIZED = 32,
    OBJECT_SHAPED = 64,
    OBJECT_OLD = 128,     // made during start-up or an import
    OBJECT_SUMMARY = 256, // since version 2
    OBJECT_FROZEN = 512   // since version 3: by gc.freeze(). Only of those that no frame or module leads to
};

enum link {
    LINK_POINTER,   // a native pointer
    LINK_REFERENCE, // a Python reference with no name
    LINK_ATTRIBUTE,
    LINK_ITEM, // named by its key, if that is a string or an integer
    LINK_KEY,
    LINK_LOCAL,
    LINK_TEMPORARY, // on a frame's value stack
    LINK_TWIN,      // between a C++ object and the Python object that wraps it
    LINK_GRAD,
    LINK_STACK_SLOT, // `name` is not a string, but how many bytes below the frame's CFA the slot is
    LINK_COUNT
};

// The ring file is a series of extents.
enum extent_kind { EXTENT_RING = 0x474e4952, EXTENT_TOTALS = 0x534c5454 };
enum { RING_EVENTS = 4096, RING_EXTENT = 36864, TOTALS_EXTENT = 16384, TOTALS_PER_EXTENT = 1023 };

// One thread's events. Those from `tail` to `head` are not in the totals yet. A drain sets `batch` and
// `batch_end`, updates totals, and last moves `tail`; if it was cut short, totals marked `batch` have the
// events before `batch_end` already.
struct ring {
    uint32_t kind, unused;
    uint64_t head;
    uint64_t apart[6]; // the owner and the drainer write different cache lines
    uint64_t tail, batch_end, batch;
    uint64_t padding[5];
    uint64_t events[RING_EVENTS]; // freed in bit 0, then the site, then the size
};

struct total {
    _Alignas(16) uint64_t bytes; // sealed with the site and the blocks
    uint32_t blocks;
    uint32_t batch;
};

struct totals_extent {
    uint32_t kind, first_site;
    struct total totals[TOTALS_PER_EXTENT];
};

static inline uint64_t event_pack(uint32_t site, uint64_t size, bool freed)
{
    return size << (SITE_BITS + 1) | (uint64_t)site << 1 | freed;
}

static inline uint32_t event_site(uint64_t event)
{
    return (event >> 1) & ((1U << SITE_BITS) - 1);
}

static inline int64_t event_blocks(uint64_t event)
{
    return 1 - (int64_t)(event & 1) * 2;
}

static inline int64_t event_bytes(uint64_t event)
{
    return (int64_t)(event >> (SITE_BITS + 1)) * event_blocks(event);
}

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 29);
}

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    const unsigned char *at = bytes;
    uint64_t word = 0;
    for (; size >= 8; size -= 8, at += 8) {
        memcpy(&word, at, 8);
        hash = hash_mix(hash, word);
    }
    for (word = size; size; size--)
        word = word << 8 | *at++;
    return hash_mix(hash, word);
}

// 0 only for null.
static inline uint64_t name_hash(const char *name)
{
    return name ? hash_bytes(0, name, strlen(name)) | 1 : 0;
}

static inline uint32_t record_checksum(uint32_t type_and_length, const void *payload)
{
    return (uint32_t)(hash_bytes(type_and_length, payload, type_and_length >> 8) >> 16);
}

// A sealed word is a signed 48-bit value under a 16-bit check. Zero with no salt seals to zero.
static inline uint64_t seal(int64_t value, uint64_t salt)
{
    uint64_t low = (uint64_t)value & 0xffffffffffffU;
    return low | (hash_mix(hash_mix(0, salt), low) & 0xffff000000000000U);
}

static inline int64_t sealed_value(uint64_t word)
{
    return (int64_t)(word << 16) >> 16;
}

static inline bool seal_intact(uint64_t word, uint64_t salt)
{
    return seal(sealed_value(word), salt) == word;
}

static inline uint64_t total_salt(uint32_t site, uint32_t blocks)
{
    return (uint64_t)site << 32 | blocks;
}
