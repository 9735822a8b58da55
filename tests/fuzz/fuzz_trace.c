// An input is one process: its log, a snapshot and its ring file, with SEPARATOR between them. Checksums are
// usually mended first, or no mutation would get past them to the parsers and the analysis.
#include "analyzer/analysis/analysis.h"
#include "analyzer/report/text.h"
#include "schemas/trace_format.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SEPARATOR "--leaktrace-part--"

enum part { PART_LOG, PART_SNAPSHOT, PART_RING, PARTS };
static const char *const suffixes[PARTS] = {LOG_SUFFIX, (".1" SNAPSHOT_SUFFIX), RING_SUFFIX};
static char directory[PATH_MAX - 64];

static const char *path_of(enum part part)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/process%s", directory, suffixes[part]);
    return path;
}

static void remove_directory(void)
{
    for (enum part part = 0; part < PARTS; part++)
        unlink(path_of(part));
    rmdir(directory);
}

static void mend_records(uint8_t *file, size_t size)
{
    struct file_header header;
    if (size < sizeof header)
        return;
    memcpy(&header, file, sizeof header);
    if (header.unused) // leaves the fuzzer a way to the checks themselves
        return;
    size_t end = sizeof header;
    for (struct record_header record; end + sizeof record <= size;) {
        memcpy(&record, file + end, sizeof record);
        size_t next = end + sizeof record + (record.type_and_length >> 8);
        if (next > size || !(record.type_and_length & 0xff))
            break;
        record.checksum = record_checksum(record.type_and_length, file + end + sizeof record);
        memcpy(file + end, &record, sizeof record);
        end = next;
    }
    header.length = seal((int64_t)end, 0);
    header.ending = seal(sealed_value(header.ending), 0);
    header.losses = seal(sealed_value(header.losses), 0);
    memcpy(file, &header, sizeof header);
}

// The ring file starts with its totals.
static void mend_totals(uint8_t *file, size_t size)
{
    struct totals_extent *extent = (struct totals_extent *)file;
    for (uint32_t i = 0; size >= sizeof *extent && i < TOTALS_PER_EXTENT - 1; i++) {
        struct total *total = &extent->totals[i];
        if (total->bytes || total->blocks)
            total->bytes =
                seal(sealed_value(total->bytes), total_salt(extent->first_site + i, total->blocks));
    }
}

static void write_part(enum part part, const uint8_t *bytes, size_t size)
{
    uint8_t *copy = malloc(size + 1);
    unlink(path_of(part)); // some file systems flush a file that is truncated and written again
    FILE *file = fopen(path_of(part), "w");
    if (!copy || !file)
        abort();
    memcpy(copy, bytes, size);
    (part == PART_RING ? mend_totals : mend_records)(copy, size);
    if (fwrite(copy, 1, size, file) != size || fclose(file))
        abort();
    free(copy);
}

// Either a document that can be written out, or a reason.
static void check(json_t *document, const char *error)
{
    if (document ? !json_dumpb(document, NULL, 0, 0) : !*error)
        abort();
    json_decref(document);
}

// No name in a trace may reach the terminal as a control code.
static void check_text(const json_t *report)
{
    char *text = NULL;
    size_t length = 0;
    struct printer printer = printer_plain(open_memstream(&text, &length));
    text_print_report(&printer, report, true);
    fclose(printer.out);
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)text[i] < ' ' && text[i] != '\n')
            abort();
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!*directory) {
        const char *parent = getenv("TMPDIR");
        snprintf(directory, sizeof directory, "%s/leaktrace-fuzz-XXXXXX", parent ? parent : "/tmp");
        if (!mkdtemp(directory) || atexit(remove_directory))
            abort();
    }
    const uint8_t *end = data + size;
    for (enum part part = 0; part < PARTS; part++) {
        const uint8_t *stop = memmem(data, end - data, SEPARATOR, strlen(SEPARATOR));
        write_part(part, data, (stop ? stop : end) - data);
        data = stop ? stop + strlen(SEPARATOR) : end;
    }
    char error[ANALYSIS_ERROR_SIZE] = "";
    const struct analysis_options options = {0};
    json_t *report = analysis_report(directory, &options, error);
    if (report)
        check_text(report);
    check(report, error);
    check(analysis_holders(directory, &options, &(struct holder_query){.limit = 3}, error), error);
    return 0;
}
