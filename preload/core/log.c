#include "preload/core/log.h"

#include "preload/core/clock.h"
#include "preload/core/files.h"
#include "preload/core/settings.h"
#include "preload/core/space.h"

#include <errno.h>
#include <stddef.h>
#include <sys/file.h>
#include <sys/mman.h>

enum { FIRST_SIZE = 64 * 1024, LARGEST_STEP = 1024 * 1024, SPARE = 32 * 1024, RETRY_DELAY = SECOND };

struct lock log_lock;
struct encoder log_record;

static struct {
    struct file_header *header;
    struct file_header *parents; // that of the nearest ancestor with a log, where it is mapped
    char *window;
    int64_t window_start, length, capacity;
    int64_t start_time, unix_start;
    int64_t retry_time;
    long error; // of the last extension that failed
    bool closed, exists;
} trace_log;

// Returns whether the bits were set already.
static bool set_losses(struct file_header *header, enum loss bits)
{
    uint64_t old = LOAD(header->losses);
    while ((old & bits) != bits)
        if (__atomic_compare_exchange_n(&header->losses, &old, seal(sealed_value(old) | bits, 0), false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return false;
    return true;
}

static struct file_header *parents_header(void)
{
    int fd = trace_log.parents ? -1 : files_open_parents_log();
    if (fd < 0)
        return trace_log.parents;
    struct file_header header = {0};
    bool whole = SYS(SYS_pread64, fd, &header, sizeof header, 0) == sizeof header &&
                 !memcmp(header.magic, LOG_MAGIC, sizeof header.magic);
    long page = whole ? SYS(SYS_mmap, 0, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : -1;
    SYS(SYS_close, fd);
    return trace_log.parents = page > 0 ? (struct file_header *)page : NULL;
}

// A script may start thousands of processes, which all meet the same trouble.
static bool is_first_to_warn(void)
{
    bool first = !settings.warned;
    settings.warned = true;
    if (trace_log.header)
        first &= !set_losses(trace_log.header, LOSS_ANNOUNCED);
    if (parents_header())
        first &= !set_losses(trace_log.parents, LOSS_ANNOUNCED);
    return first;
}

static void say_once(long error)
{
    const char *cause = error == -ENOSPC || error == -EDQUOT    ? ": the disk is full"
                        : error == -EACCES || error == -EROFS   ? ": it is not writable"
                        : error == -E2BIG                       ? ": it has reached LEAKTRACE_MAX_SIZE"
                        : error == -ENODEV                      ? ": its file system has no shared mappings"
                        : error == -EFBIG                       ? ": the file size limit is too low"
                        : error == -ENOTDIR || error == -ENOENT ? ": it is not a directory that can be made"
                                                                : ": a file there could not be written";
    if (!settings.warned && is_first_to_warn())
        settings_say("the program goes on, but cannot be traced in full into ", settings.directory, cause);
}

// The program lifts its own limits at will; a disk stays full for longer.
static bool is_programs_limit(long error)
{
    return error == -EFBIG || error == -ENOMEM || error == -EMFILE;
}

void *log_extend_file(const char *suffix, int64_t start, int64_t old_end, int64_t end)
{
    if (trace_log.closed || (trace_log.retry_time && clock_now() < trace_log.retry_time))
        return NULL;
    long result = space_for_log(end - old_end) ? files_extend_and_map(suffix, start, old_end, end) : -E2BIG;
    if (result > 0)
        return (void *)result;
    trace_log.error = result;
    trace_log.retry_time = is_programs_limit(result) ? 0 : clock_now() + RETRY_DELAY;
    return NULL;
}

static enum loss loss_for(long error)
{
    return error == -E2BIG              ? LOSS_SIZE_CAP
           : error == -ENODEV           ? LOSS_NO_MAPPING
           : error == -ENOMEM || !error ? LOSS_MEMORY
                                        : LOSS_DISK;
}

void log_note_failure(void)
{
    long error = trace_log.error;
    if (trace_log.closed)
        return;
    log_note_loss(loss_for(error));
    if (error && !is_programs_limit(error))
        say_once(error);
}

void log_warn_of_lost_snapshot(void)
{
    bool lost = trace_log.header && LOAD(trace_log.header->losses) & LOSS_SNAPSHOT;
    if (lost && !settings.warned && files_size_allowed(INT64_MAX))
        say_once(-ENOSPC);
}

static bool make_room(int64_t size)
{
    if (trace_log.length + size <= trace_log.capacity)
        return !trace_log.closed;
    int64_t start = trace_log.length & -(int64_t)PAGE;
    int64_t end =
        trace_log.capacity + (trace_log.capacity < LARGEST_STEP ? trace_log.capacity : LARGEST_STEP);
    char *window = log_extend_file(LOG_SUFFIX, start, trace_log.capacity, end);
    if (!window)
        return false;
    if (trace_log.window != (char *)trace_log.header)
        SYS(SYS_munmap, trace_log.window, trace_log.capacity - trace_log.window_start);
    trace_log.window = window;
    trace_log.window_start = start;
    trace_log.capacity = end;
    return true;
}

bool log_has_spare_room(void)
{
    return make_room(SPARE);
}

bool log_append(enum record_type type)
{
    int64_t size = (int64_t)encode_finish(&log_record, type);
    if (!trace_log.header || !make_room(size)) {
        log_note_failure();
        return false;
    }
    memcpy(trace_log.window + (trace_log.length - trace_log.window_start), &log_record.header, size);
    trace_log.length += size;
    RELEASE(trace_log.header->length, seal(trace_log.length, 0));
    return true;
}

void log_note_loss(enum loss loss)
{
    if (trace_log.header)
        set_losses(trace_log.header, loss);
}

void log_set_ending(unsigned ending, int exit_code)
{
    uint64_t word = seal(ending | (exit_code & 0xff) << 8, 0);
    if (trace_log.header) {
        RELEASE(trace_log.header->ending, word);
    } else if (trace_log.exists && files_size_allowed(sizeof(struct file_header))) {
        int fd = files_open_log();
        SYS(SYS_pwrite64, fd, &word, sizeof word, offsetof(struct file_header, ending));
        SYS(SYS_close, fd);
    }
}

static void encode_process(bool forked)
{
    encode_number(&log_record, identity.pid);
    encode_number(&log_record, identity.parent_pid);
    encode_number(&log_record, identity.own);
    encode_number(&log_record, identity.parent);
    encode_number(&log_record, identity.image);
    // The moment that samples count from, which making the files has left some milliseconds behind.
    trace_log.unix_start = clock_read(CLOCK_REALTIME) - (clock_now() - trace_log.start_time);
    encode_number(&log_record, trace_log.unix_start);
    encode_number(&log_record, settings_rank() + 1);
    encode_number(&log_record, forked);
    encode_string(&log_record, identity.host);
    int count = 0;
    for (size_t size = 0; count < settings.argc && settings.argv[count] && size < ENCODE_MAX_STRING; count++)
        size += strlen(settings.argv[count]) + 2;
    encode_number(&log_record, count);
    for (int i = 0; i < count; i++)
        encode_string(&log_record, settings.argv[i]);
    encode_number(&log_record, settings.run);
    encode_number(&log_record, settings.command);
}

// A mapping keeps the file open, and so its lock, until this image is gone. Children do not inherit it.
static void hold_lock_for_life(int fd)
{
    long page = SYS(SYS_mmap, 0, PAGE, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page > 0)
        SYS(SYS_madvise, page, PAGE, MADV_DONTFORK);
}

// Written, not mapped, so that a log says whose it is even where mapping fails.
static long write_start(int fd, enum loss losses, int64_t record_size)
{
    struct file_header header = {LOG_MAGIC, TRACE_VERSION, .losses = seal(losses, 0)};
    trace_log.length = (int64_t)sizeof header + record_size;
    header.length = seal(trace_log.length, 0);
    if (!files_size_allowed(trace_log.length))
        return -EFBIG;
    const void *parts[] = {&header, (void *)sizeof header, &log_record.header, (void *)record_size};
    long written = SYS(SYS_pwritev, fd, parts, 2, 0, 0);
    return written == trace_log.length ? 0 : written < 0 ? written : -ENOSPC;
}

// A process that records nothing must still keep the gate from passing. Its parent's log can say so; failing
// that, what is left of its own does.
static void give_up(long error)
{
    bool reported = (!trace_log.exists || error == -E2BIG) && parents_header();
    if (reported)
        set_losses(trace_log.parents, LOSS_CHILD);
    if (reported && trace_log.exists) { // a log for each of many processes would still outgrow the cap
        files_remove_log();
        trace_log.exists = false;
    }
    if (!is_programs_limit(error) || !parents_header())
        say_once(error);
}

static long start_log(int fd, bool forked)
{
    SYS(SYS_flock, fd, LOCK_EX);
    hold_lock_for_life(fd);
    encode_process(forked);
    int64_t record_size = (int64_t)encode_finish(&log_record, RECORD_PROCESS);
    long unwritten = write_start(fd, 0, record_size);
    long unpublished = files_publish_log();
    trace_log.exists = !unpublished;
    if (unwritten || unpublished)
        return unwritten ? unwritten : unpublished;
    trace_log.window = log_extend_file(LOG_SUFFIX, 0, trace_log.length, FIRST_SIZE);
    if (!trace_log.window) {
        write_start(fd, loss_for(trace_log.error), record_size);
        return trace_log.error;
    }
    trace_log.header = (struct file_header *)trace_log.window;
    trace_log.capacity = FIRST_SIZE;
    return 0;
}

bool log_open(bool forked)
{
    struct file_header *parents = trace_log.header ? trace_log.header : trace_log.parents;
    trace_log = (__typeof__(trace_log)){.start_time = clock_now(), .parents = parents};
    log_lock = (struct lock){0};
    log_record.length = 0;
    space_reset();
    int fd = files_create_log(forked);
    long error = fd < 0 ? fd : start_log(fd, forked);
    SYS(SYS_close, fd);
    if (error)
        give_up(error);
    return !error;
}

void log_close(void)
{
    static char buffer[PATH_MAX];
    trace_log.closed = true;
    struct text path = TEXT_IN(buffer);
    files_own_path(&path, LOG_SUFFIX);
    SYS(SYS_truncate, buffer, trace_log.length);
    path = TEXT_IN(buffer);
    files_own_path(&path, RING_SUFFIX);
    sys_unlink(buffer);
}

void log_let_go_of_header(void)
{
    if (trace_log.header)
        SYS(SYS_mmap, trace_log.header, PAGE, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS,
            -1);
}

int64_t log_start_time(void)
{
    return trace_log.start_time;
}

int64_t log_unix_time(void)
{
    return trace_log.unix_start + clock_now() - trace_log.start_time;
}
