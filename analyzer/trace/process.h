// One process image, as its log and ring file tell it. Entry 0 of each numbered list is a blank.
#pragma once

#include "analyzer/trace/decode.h"

enum { HOST_DEVICE = -1, MOST_DEVICES = 128 };

struct module {
    const char *path;
    struct bytes build_id;
};

struct function {
    const char *file, *name;
    bool loose;      // neither installed nor Python's own
    bool user;       // the same, until symbols/packages.h has decided
    uint64_t source; // names the copy of the file, or 0
};

// An installed distribution.
struct installation {
    const char *folder; // with its slash
    const char *entry;  // "einops-0.8.1.dist-info"; empty in a record of the folder alone
};

struct stack {
    uint32_t parent;
    enum frame_kind kind;
    uint32_t code;       // a function or a module
    uint64_t place;      // a line or an offset
    uint32_t expression; // tells apart the calls on one line of Python
};

struct amount {
    int64_t bytes, blocks;
};

// An nn.Module's place in a model. The model itself has no parent, and an empty name.
struct layer {
    uint32_t parent, depth;
    const char *name, *class;
};

struct peak_holding {
    struct amount amount;
};

struct site {
    enum site_kind kind;
    int device;
    uint32_t stack, module, layer;
    uint64_t offset;
    struct amount logged, at_end; // at the last sample, and with all that followed
    struct peak_holding at_peak;  // of its device's entry in `peaks`
    double untouched;             // the share of its mappings that was never resident
    bool was_asked;               // whether a census has seen that
    bool is_private;              // and they were of no file
    bool is_mapped;               // it is tensor data in private mappings of files
    double written;               // the share of those that is no longer the file's
};

struct logged_peak {
    int device;
    double seconds;
    uint32_t sample, site; // the next sample; and the site of the last tensor data
    size_t changes_end;    // its holdings are what the process's `peak_changes` before this come to
};

struct peak_change {
    uint32_t site;
    struct peak_holding holding;
};

// Of resident memory. All 0 if none was taken.
struct reading {
    int64_t total, anonymous;
    int64_t untouched; // at most: a block that had just been allocated
    int64_t heap;      // the size of the main heap, less that at the start
    int64_t tracer;    // about how much the tracer's tables take; only its changes mean anything
};

struct census_entry {
    enum census_item kind;
    const char *name;
    uint32_t site;
    int64_t bytes;
};

struct census {
    int64_t sample;
    int64_t figures[CENSUS_FIGURES];
    LIST(struct census_entry) entries;
};

// The highest so far.
struct counts {
    int64_t sample;
    int64_t of[COUNT_KINDS];
};

struct delta {
    uint32_t site;
    int32_t blocks;
    int64_t bytes;
    int64_t below, above; // how far its bytes went beyond both the old total and the new in between
};

// Some of one generation of a site's blocks, which died or were read before a later sample.
struct fate {
    uint32_t site, birth, sample;
    uint32_t reader; // a stack, or 0
    uint32_t run;    // how many of its statement's had begun since the sample before, when they died
    struct amount amount;
};

struct sample {
    double seconds;
    double allocations; // so far. Version 1 did not count them, and has nanoseconds instead
    int64_t resident;   // private; 0 if unknown
    struct reading reading;
    int64_t tensors, backwards; // so far
    bool sees_reads;            // operators were being observed
    size_t deltas_end;          // its deltas start where the sample before ends
};

// A container's, some time after a snapshot.
struct length {
    uint32_t sample;
    uint64_t address, items;
};

struct snapshot_note {
    uint32_t number, sample;
    enum snapshot_reason reason;
    enum collector collector;
    bool after_work; // the program had begun to exit
    const char *label;
    const char *path; // null if the file is gone or damaged
};

struct failure {
    int device;
    uint64_t size, count;
    uint32_t stack, sample;
};

// These two have seconds since the process's start.
struct untraced_program {
    double from, to; // `to` is 0 if it replaced the process
    const char *warning;
};

struct child_end {
    uint64_t pid;    // 0 for the child of system(),
    double from, to; // which lived between these
    int signal;      // that ended it, or 0
};

struct process {
    struct pool pool;
    const char *directory, *stem; // the stem is the path of its files, without their suffix
    const char *host;
    uint64_t pid, parent_pid, identity, parent_identity, image, start;
    uint64_t run_name;     // a hash of LEAKTRACE_RUN, or 0
    uint64_t command_name; // likewise of LEAKTRACE_COMMAND
    uint32_t version;
    unsigned blind_spots;                   // enum blind_spot
    LIST(struct untraced_program) untraced; // those that may have run Python
    LIST(struct child_end) child_ends;
    size_t run; // see runs.h
    int64_t rank;
    bool forked, running, complete, compacted;
    bool detached;   // an attach ended while it ran, so it has no ending
    bool is_outline; // see outline.h. Its relatives always are
    size_t number;   // of an outline: its place in the trace
    int8_t did_work; // of an outline: 1 or -1, once that has been asked
    enum ending ending;
    int exit_code;
    struct process *parent; // or the image that it replaced

    LIST(const char *) command;
    LIST(const char *) warnings;
    LIST(struct module) modules;
    LIST(struct function) functions;
    LIST(struct installation) installations;
    LIST(struct stack) stacks;
    LIST(struct layer) layers;
    LIST(struct site) sites;
    LIST(struct delta) deltas;
    LIST(struct fate) deaths, reads, collected; // the last are among the first too
    LIST(struct sample) samples;
    LIST(struct snapshot_note) snapshots;
    LIST(struct logged_peak) peaks, all_peaks; // one for each device, as in logged_peaks.h; and every one
    LIST(struct peak_change) peak_changes;
    LIST(struct bytes) window_records; // see windows.h
    bool windows_stopped;              // for want of room
    LIST(struct census) censuses;
    int64_t memory_limit; // the latest that was seen, or 0
    LIST(struct length) lengths;
    LIST(struct counts) counts;
    LIST(struct process *) forks; // its children that did not start from an exec, oldest first
    struct failure failure;       // the last; `count` is 0 if there was none
};

// Returns HEADER_FOREIGN also if the log does not say whose it is. Damage after that is a warning.
enum header_state process_read_log(struct process *process, struct bytes log, uint32_t *version);

// Entry 0 of each numbered list.
void process_add_blanks(struct process *process);

// Reads only whose it is, for which its start is enough.
bool process_read_identity(struct process *process, struct bytes log);

// Adds what happened after the last sample, as one more sample. Call after process_read_log; `ring.start` may
// be null.
void process_read_ring(struct process *process, struct bytes ring);

// Keeps a copy of `text`, once.
void process_warn(struct process *process, bool incomplete, const char *text);

// The signal that its parent saw it end on, or 0.
int process_signal(const struct process *process);

// It ended abruptly, and not on a request to stop, as a server's processes do when it shuts down.
bool process_was_cut_short(const struct process *process);

// Whether its parent saw it end soon after `seconds`.
bool process_ended_soon(const struct process *process, double seconds);

// More than the odd one that importing torch makes.
bool process_made_tensors(const struct process *process);

double process_seconds(const struct process *process);

// When it was last seen alive, in Unix nanoseconds; UINT64_MAX if it is running.
uint64_t process_end_time(const struct process *process);

// Sets used[device + 1] for the host and for each device that it allocated on.
void process_devices(const struct process *process, bool used[MOST_DEVICES + 1]);

// Null if none was logged.
const struct logged_peak *process_logged_peak(const struct process *process, int device);

// Null unless the stack's innermost frame is Python's.
static inline const char *frame_file(const struct process *process, uint32_t stack)
{
    const struct stack *frame = &process->stacks.items[stack];
    return frame->kind == FRAME_PYTHON ? process->functions.items[frame->code].file : NULL;
}

static inline bool process_runs_python(const struct process *process)
{
    return process->functions.count > 1;
}

// Whether the site counts live memory of its device, as opposed to occurrences or a cache's reserve.
static inline bool site_is_live_memory(const struct site *site)
{
    return site->kind < SITE_FIRST_COUNT && site->kind != SITE_DEVICE_RESERVED;
}

// Whether it counts threads, child processes or descriptors.
static inline bool site_is_handle(const struct site *site)
{
    return site->kind >= SITE_THREAD && site->kind <= SITE_DESCRIPTOR;
}

// A GPU's cache is what PyTorch has reserved, less what is live in that: 1, -1 or 0.
static inline int site_share_of_cache(const struct site *site)
{
    return (site->kind == SITE_DEVICE_RESERVED && site->device >= 0) -
           (site->kind == SITE_DEVICE_BLOCK || site->kind == SITE_DEVICE_POOL);
}

static inline bool site_is_tensor_data(const struct site *site)
{
    return site->kind == SITE_TENSOR_DATA || site->kind == SITE_DEVICE_BLOCK;
}

// Address space that was never touched takes no memory.
static inline double site_touched(const struct site *site, double bytes)
{
    return bytes * (1 - site->untouched);
}

// The kernel can drop a file's pages again, so only those that were written can leak.
static inline double site_private(const struct site *site, double bytes)
{
    return site->is_mapped ? bytes * site->written : site_touched(site, bytes);
}

// Whether it belongs to start-up or to an import.
static inline bool site_is_old(const struct process *process, const struct site *site)
{
    return process->stacks.items[site->stack].kind >= FRAME_IMPORT;
}

// Whether it stands for blocks that were there when leaktrace attached.
static inline bool site_is_before_attach(const struct process *process, const struct site *site)
{
    return process->blind_spots & BLIND_TO_PAST && process->stacks.items[site->stack].kind == FRAME_STARTUP;
}

// Each site's amount, as it stood at some sample.
struct replay {
    const struct process *process;
    struct amount *amounts;
    size_t next_delta;
};

struct replay replay_start(struct pool *pool, const struct process *process);

// Goes forward to just after `sample`.
void replay_to(struct replay *replay, size_t sample);
