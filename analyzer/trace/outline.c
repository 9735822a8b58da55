#include "analyzer/trace/outline.h"

#include <errno.h>

enum { LARGEST_RING_FILE = 1 << 30 };

enum header_state process_read_files(struct process *process, const char **why)
{
    struct pool scratch = {0};
    const char *path = pool_format(&scratch, "%s" LOG_SUFFIX, process->stem);
    // In this order, a process that ends meanwhile has said so in its log, and the log knows every site in
    // the ring.
    bool alive = file_is_locked(path);
    struct bytes ring =
        file_read(&scratch, pool_format(&scratch, "%s" RING_SUFFIX, process->stem), LARGEST_RING_FILE);
    struct bytes log = decode_read_file(&scratch, path);
    *why = !log.start ? strerror(errno)
           : log.size ? "it is not a leaktrace log, or its start is damaged"
                      : "it is empty; the disk may have been full";
    enum header_state state = process_read_log(process, log, &(uint32_t){0});
    if (state == HEADER_GOOD) {
        process->running = alive; // one that is on its way out still changes its ring file
        process_read_ring(process, ring);
        process->running &= process->ending != ENDING_EXIT && !process->detached;
    }
    pool_release(&scratch);
    return state;
}

// `to` must be zero.
static void copy_identity(struct process *to, const struct process *from)
{
    *to = (struct process){.directory = from->directory,
                           .stem = from->stem,
                           .pid = from->pid,
                           .parent_pid = from->parent_pid,
                           .identity = from->identity,
                           .parent_identity = from->parent_identity,
                           .image = from->image,
                           .start = from->start,
                           .run_name = from->run_name,
                           .command_name = from->command_name,
                           .version = from->version,
                           .rank = from->rank,
                           .forked = from->forked,
                           .running = from->running,
                           .detached = from->detached,
                           .ending = from->ending};
    to->host = pool_copy(&to->pool, from->host, strlen(from->host));
}

void outline_make(struct process *process)
{
    struct process whole = *process;
    pool_move(&whole.pool, &process->pool);
    copy_identity(process, &whole);
    process->is_outline = true;
    for (size_t i = 0; i < whole.child_ends.count; i++)
        LIST_ADD(&process->pool, process->child_ends, whole.child_ends.items[i]);
    if (whole.samples.count)
        LIST_ADD(&process->pool, process->samples, whole.samples.items[whole.samples.count - 1]);
    pool_release(&whole.pool);
}

void outline_expand(const struct process *outline, struct process *process)
{
    *process = (struct process){.directory = outline->directory, .stem = outline->stem};
    const char *why = NULL;
    if (process_read_files(process, &why) != HEADER_GOOD) {
        pool_release(&process->pool);
        copy_identity(process, outline);
        process_add_blanks(process);
        process_warn(process, true, pool_format(&process->pool, "its log can no longer be read: %s", why));
    }
    // What only the other processes tell.
    process->run = outline->run;
    process->parent = outline->parent;
    process->forks = outline->forks;
    if (outline->ending == ENDING_EXEC)
        process->ending = ENDING_EXEC;
    for (size_t i = 0; i < outline->warnings.count; i++)
        process_warn(process, false, outline->warnings.items[i]);
}
