#include "preload/core/log.h"

#include "preload/core/clock.h"
#include "preload/core/files.h"
#include "preload/core/memory.h"
#include "preload/core/settings.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/mman.h>

enum { FIRST_SIZE = 64 * 1024, LARGEST_STEP = 1024 * 1024, SPARE = 32 * 1024, RETRY_DELAY = SECOND };

struct lock log_lock;
struct encoder log_record;

static struct {
    struct file_header *header;
    char *window;
    int64_t window_start, length, capacity;
    int64_t start_time;
    int64_t retry_time;
    int64_t unchecked; // bytes added since the directory was last measured
    long error;        // of the last extension that failed
    bool closed, said;
} trace_log;

static void say_once(long error)
{
    const char *cause = error == -ENOSPC || error == -EDQUOT    ? ": the disk is full"
                        : error == -EACCES || error == -EROFS   ? ": it is not writable"
                        : error == -E2BIG                       ? ": it has reached LEAKTRACE_MAX_SIZE"
                        : error == -ENODEV                      ? ": its file system has no shared mappings"
                        : error == -EFBIG                       ? ": the file size limit is too low"
                        : error == -ENOTDIR || error == -ENOENT ? ": it is not a directory that can be made"
                                                                : ": a file there could not be written";
    if (!trace_log.said)
        settings_say("the program goes on, but cannot be traced in full into ", settings.directory, cause);
    trace_log.said = true;
}

static bool within_cap(int64_t more)
{
    // Measuring is slow among thousands of files, so a short process never does.
    trace_log.unchecked += more;
    if (trace_log.unchecked < 256 * 1024L)
        return true;
    if (files_trace_size() + more > settings.max_size)
        return false;
    trace_log.unchecked = 0;
    return true;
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
    long result = within_cap(end - old_end) ? files_extend_and_map(suffix, start, old_end, end) : -E2BIG;
    if (result > 0)
        return (void *)result;
    trace_log.error = result;
    trace_log.retry_time = is_programs_limit(result) ? 0 : clock_now() + RETRY_DELAY;
    return NULL;
}

void log_note_failure(void)
{
    long error = trace_log.error;
    if (trace_log.closed)
        return;
    log_note_loss(error == -E2BIG ? LOSS_SIZE_CAP : error == -ENOMEM || !error ? LOSS_MEMORY : LOSS_DISK);
    if (error && !is_programs_limit(error))
        say_once(error);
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
        memory_unmap(trace_log.window, trace_log.capacity - trace_log.window_start);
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
    uint64_t *losses = trace_log.header ? &trace_log.header->losses : NULL;
    for (uint64_t old = losses ? LOAD(*losses) : loss; !(old & loss);)
        if (__atomic_compare_exchange_n(losses, &old, seal(sealed_value(old) | loss, 0), false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            break;
}

void log_set_ending(unsigned ending, int exit_code)
{
    if (trace_log.header)
        RELEASE(trace_log.header->ending, seal(ending | (exit_code & 0xff) << 8, 0));
}

static void encode_process(bool forked)
{
    encode_number(&log_record, SYS(SYS_getpid));
    encode_number(&log_record, SYS(SYS_getppid));
    encode_number(&log_record, identity.own);
    encode_number(&log_record, identity.parent);
    encode_number(&log_record, identity.image);
    // The moment that samples count from, which making the files has left some milliseconds behind.
    encode_number(&log_record, clock_read(CLOCK_REALTIME) - (clock_now() - trace_log.start_time));
    encode_number(&log_record, settings_rank() + 1);
    encode_number(&log_record, forked);
    encode_string(&log_record, identity.host);
    int count = 0;
    for (size_t size = 0; count < settings.argc && settings.argv[count] && size < ENCODE_MAX_STRING; count++)
        size += strlen(settings.argv[count]) + 2;
    encode_number(&log_record, count);
    for (int i = 0; i < count; i++)
        encode_string(&log_record, settings.argv[i]);
}

// A mapping keeps the file open, and so its lock, until this image is gone. Children do not inherit it.
static void hold_lock_for_life(int fd)
{
    long page = SYS(SYS_mmap, 0, PAGE, PROT_NONE, MAP_SHARED, fd, 0);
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

bool log_open(bool forked)
{
    bool said = trace_log.said;
    trace_log = (__typeof__(trace_log)){.start_time = clock_now(), .said = said};
    log_lock = (struct lock){0};
    log_record.length = 0;
    int fd = files_create_log();
    if (fd < 0) {
        say_once(fd);
        return false;
    }
    SYS(SYS_flock, fd, LOCK_EX);
    encode_process(forked);
    int64_t record_size = (int64_t)encode_finish(&log_record, RECORD_PROCESS);
    trace_log.error = write_start(fd, 0, record_size);
    if (!trace_log.error)
        trace_log.window = log_extend_file(LOG_SUFFIX, 0, trace_log.length, FIRST_SIZE);
    if (trace_log.window) {
        trace_log.header = (struct file_header *)trace_log.window;
        trace_log.capacity = FIRST_SIZE;
        hold_lock_for_life(fd);
    } else {
        write_start(fd, trace_log.error == -ENODEV ? LOSS_NO_MAPPING : LOSS_DISK, record_size);
        say_once(trace_log.error);
    }
    SYS(SYS_close, fd);
    return trace_log.header;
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
    SYS(SYS_unlink, buffer);
}

int64_t log_start_time(void)
{
    return trace_log.start_time;
}
