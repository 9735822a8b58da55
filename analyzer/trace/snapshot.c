#include "analyzer/trace/snapshot.h"

static const char *string_at(const struct snapshot *snapshot, struct decoder *in)
{
    return snapshot->strings.items[decode_below(in, snapshot->strings.count)];
}

static uint32_t read_detail(struct snapshot *snapshot, struct pool *pool, unsigned flags, struct decoder *in)
{
    if (!(flags & (OBJECT_LABELLED | OBJECT_PLACED | OBJECT_SIZED | OBJECT_SHAPED)))
        return 0;
    struct detail detail = {.first_size = snapshot->sizes.count};
    if (flags & OBJECT_LABELLED)
        detail.label = string_at(snapshot, in);
    if (flags & OBJECT_PLACED) {
        detail.frame_kind = decode_below(in, FRAME_NATIVE + 1);
        detail.file = string_at(snapshot, in);
        detail.place = decode_below(in, detail.frame_kind == FRAME_PYTHON ? INT32_MAX : LARGEST_AMOUNT);
        detail.user = decode_number(in);
    }
    if (flags & OBJECT_SIZED) {
        detail.length = decode_number(in);
        detail.most = decode_number(in);
    }
    if (flags & OBJECT_SHAPED) {
        detail.dtype = decode_number(in);
        detail.viewed = decode_number(in);
        detail.dimensions = decode_below(in, MOST_DIMENSIONS + 1);
        for (size_t i = 0; i < detail.dimensions; i++) {
            uint64_t size = decode_number(in) & INT64_MAX;
            LIST_ADD(pool, snapshot->sizes, size);
        }
    }
    LIST_ADD(pool, snapshot->details, detail);
    return (uint32_t)snapshot->details.count - 1;
}

static void read_objects(struct snapshot *snapshot, struct pool *pool, struct decoder *in, size_t site_count)
{
    while (in->at < in->end && !in->failed) {
        struct object object = {.class = decode_below(in, CLASS_COUNT)};
        uint64_t flags = decode_number(in);
        object.flags = (uint16_t)flags;
        object.type = decode_below(in, snapshot->strings.count);
        uint64_t site = decode_number(in);
        object.site =
            site < site_count ? site : 0; // the log may be cut short, or have been read a moment earlier
        object.size = decode_below(in, LARGEST_AMOUNT);
        object.birth = decode_below(in, UINT32_MAX);
        object.unexplained = decode_number(in) != 0;
        object.count = flags & OBJECT_SUMMARY ? decode_below(in, UINT32_MAX) : 1;
        in->failed |= !object.count;
        object.detail = read_detail(snapshot, pool, object.flags, in);
        LIST_ADD(pool, snapshot->objects, object);
    }
}

static void read_edges(struct snapshot *snapshot, struct pool *pool, struct decoder *in)
{
    while (in->at < in->end && !in->failed) {
        int64_t step = decode_signed(in);
        uint64_t from =
            (snapshot->edges.count ? snapshot->edges.items[snapshot->edges.count - 1].from : 0) + step;
        uint64_t to = from + decode_signed(in);
        struct raw_edge edge = {(uint32_t)from, (uint32_t)to, .link = decode_below(in, LINK_COUNT)};
        edge.name = decode_below(in, edge.link == LINK_STACK_SLOT ? UINT32_MAX : snapshot->strings.count);
        in->failed |= step < 0 || from >= snapshot->objects.count || to >= snapshot->objects.count;
        LIST_ADD(pool, snapshot->edges, edge);
    }
}

static void read_containers(struct snapshot *snapshot, struct decoder *in)
{
    while (in->at < in->end && !in->failed) {
        uint64_t object = decode_below(in, snapshot->objects.count);
        uint64_t address = decode_number(in);
        if (!in->failed && snapshot->objects.items[object].detail)
            snapshot->details.items[snapshot->objects.items[object].detail].address = address;
    }
}

bool snapshot_parse(struct snapshot *snapshot, struct pool *pool, struct bytes file, size_t site_count)
{
    struct file_header header;
    struct decoder records;
    struct decoder in = {0};
    *snapshot = (struct snapshot){0};
    if (decode_header(file, SNAPSHOT_MAGIC, &header, &records) != HEADER_GOOD)
        return false;
    LIST_ADD(pool, snapshot->strings, NULL);
    LIST_ADD(pool, snapshot->details, (struct detail){0});
    for (enum record_type type = 0; !records.failed && !in.failed && (type = decode_record(&records, &in));) {
        if (type == RECORD_STRING) {
            const char *string = decode_string(&in, pool);
            LIST_ADD(pool, snapshot->strings, string);
        } else if (type == RECORD_OBJECTS) {
            read_objects(snapshot, pool, &in, site_count);
        } else if (type == RECORD_EDGES) {
            read_edges(snapshot, pool, &in);
        } else if (type == RECORD_CONTAINERS) {
            read_containers(snapshot, &in);
        } else if (type == RECORD_END) {
            return decode_number(&in) == snapshot->objects.count &&
                   decode_number(&in) == snapshot->edges.count;
        }
    }
    return false;
}

bool snapshot_load(struct snapshot *snapshot, struct pool *pool, const char *path, size_t site_count)
{
    struct pool scratch = {0};
    bool parsed = snapshot_parse(snapshot, pool, decode_read_file(&scratch, path), site_count);
    pool_release(&scratch);
    return parsed;
}

bool snapshot_is_intact(const char *path)
{
    struct pool pool = {0};
    struct file_header header;
    struct decoder records = {0};
    struct decoder payload;
    enum record_type last = 0;
    if (decode_header(decode_read_file(&pool, path), SNAPSHOT_MAGIC, &header, &records) == HEADER_GOOD)
        for (enum record_type type = 0; (type = decode_record(&records, &payload));)
            last = type;
    pool_release(&pool);
    return last == RECORD_END && !records.failed;
}
