// The custom functions of a torch.cuda.MemPool that can sleep, as vLLM's can: it keeps its addresses and
// gives the memory behind them back.
#include "tests/cuda/programs/scenario.h"

enum { PINNED = 1, READ_WRITE = 3, MOST_SEGMENTS = 256 };

static struct segment {
    word address;
    size_t size;
} segments[MOST_SEGMENTS];
static int count;

static int fill(struct segment segment)
{
    union padded_placement where = {.bytes = {0}};
    where.placement = (struct placement){.type = PINNED, .location = {LOCATION_DEVICE, 0}};
    const int access[] = {LOCATION_DEVICE, 0, READ_WRITE};
    word handle;
    return cuMemCreate(&handle, segment.size, &where.placement, 0) ||
           cuMemMap(segment.address, segment.size, 0, handle, 0) || cuMemRelease(handle) ||
           cuMemSetAccess(segment.address, segment.size, access, 1);
}

void *segment_allocate(size_t size)
{
    struct segment segment = {.size = size};
    if (count == MOST_SEGMENTS || cuMemAddressReserve(&segment.address, size, 0, 0, 0) || fill(segment))
        return NULL;
    segments[count++] = segment;
    return (void *)segment.address;
}

void segment_free(word address, size_t size)
{
    cuMemUnmap(address, size);
    cuMemAddressFree(address, size);
}

int go_to_sleep(void)
{
    int failed = 0;
    for (int i = 0; i < count; i++)
        failed |= cuMemUnmap(segments[i].address, segments[i].size);
    return failed;
}

int wake_up(void)
{
    int failed = 0;
    for (int i = 0; i < count; i++)
        failed |= fill(segments[i]);
    return failed;
}

// Memory that is no segment, though it has the size of one.
int map_scratch(size_t size)
{
    struct segment scratch = {.size = size};
    return cuMemAddressReserve(&scratch.address, size, 0, 0, 0) || fill(scratch);
}
