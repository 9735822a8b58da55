#include "preload/snapshot/output.h"

#include "preload/core/table.h"
#include "preload/snapshot/array.h"

enum { BUFFER = 256 * 1024 };

static struct {
    int fd;
    bool failed;
    int64_t length;
    ARRAY(char) buffer;
    struct table strings;
    uintptr_t string_count;
    struct encoder string;
} output;

static void flush(void)
{
    long size = (long)output.buffer.count;
    output.failed |= SYS(SYS_pwrite64, output.fd, output.buffer.items, size, output.length) != size;
    output.length += size;
    output.buffer.count = 0;
}

void output_start(int fd)
{
    output.fd = fd;
    output.length = sizeof(struct file_header);
    ARRAY_RESERVE(output.buffer, BUFFER + sizeof(struct encoder));
}

void output_record(struct encoder *encoder, enum record_type type)
{
    size_t size = encode_finish(encoder, type);
    memcpy(output.buffer.items + output.buffer.count, &encoder->header, size);
    output.buffer.count += size;
    if (output.buffer.count >= BUFFER)
        flush();
}

uint32_t output_string(const char *string)
{
    if (!string)
        return 0;
    size_t length = strnlen(string, ENCODE_MAX_STRING);
    uint64_t hash = hash_bytes(0, string, length);
    uintptr_t number = (uintptr_t)table_find(&output.strings, hash, length);
    if (!number) {
        encode_bytes(&output.string, string, length);
        output_record(&output.string, RECORD_STRING);
        number = ++output.string_count;
        table_put(&output.strings, hash, length, (void *)number);
    }
    return (uint32_t)number;
}

bool output_finish(void)
{
    flush();
    struct file_header header = {SNAPSHOT_MAGIC, TRACE_VERSION, .length = seal(output.length, 0)};
    return SYS(SYS_pwrite64, output.fd, &header, sizeof header, 0) == sizeof header && !output.failed;
}
