// One scenario for each kind of memory that the driver has.
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cuda/programs/scenario.h"

enum { ATTACH_GLOBAL = 1, FORMAT_UINT8 = 0x01, FORMAT_HALF = 0x10, FORMAT_FLOAT = 0x20 };
enum { SHARE_BY_DESCRIPTOR = 1, IPC_LAZY_PEER_ACCESS = 1, NODE_EMPTY = 5 };

void scenario_plain(void)
{
    word first, second;
    use_device(0);
    CHECK(cu.cuMemAlloc_v2(&first, 1000));
    expect(1000, 0, 0);
    use_device(last_device);
    CHECK(cu.cuMemAlloc_v2(&second, 3 * MIB));
    expect(1000, 3 * MIB, 0);
    CHECK(cu.cuMemFree_v2(first));
    expect(0, 3 * MIB, 0);
    CHECK(cu.cuMemFree_v2(second));
    expect(0, 0, 0);
}

void scenario_pitched(void)
{
    word address;
    size_t pitch;
    use_device(0);
    CHECK(cu.cuMemAllocPitch_v2(&address, &pitch, 1000, 30, 4));
    CHECK(pitch <= 1000);
    expect(pitch * 30, 0, 0);
    CHECK(cu.cuMemFree_v2(address));
    expect(0, 0, 0);
}

void scenario_managed(void)
{
    word address;
    use_device(0);
    CHECK(cu.cuMemAllocManaged(&address, 5 * MIB, ATTACH_GLOBAL));
    expect(5 * MIB, 0, 0);
    CHECK(cu.cuMemFree_v2(address));
    expect(0, 0, 0);
}

// The device is the stream's or the pool's, and not the current one.
void scenario_stream_ordered(void)
{
    word far_stream, far_pool, own_pool, address[5];
    word first = use_device(0);
    use_device(last_device);
    CHECK(cu.cuStreamCreate(&far_stream, 0));
    CHECK(cu.cuCtxSetCurrent(first));
    union padded_placement far = on_device(last_device);
    CHECK(cu.cuDeviceGetDefaultMemPool(&far_pool, last_device));
    CHECK(cu.cuMemPoolCreate(&own_pool, &far.placement));

    CHECK(cu.cuMemAllocAsync(&address[0], 1 * MIB, 0));
    CHECK(cu.cuMemAllocAsync_ptsz(&address[1], 2 * MIB, 0));
    expect(3 * MIB, 0, 0);
    CHECK(cu.cuMemAllocAsync(&address[2], 4 * MIB, far_stream));
    CHECK(cu.cuMemAllocFromPoolAsync(&address[3], 8 * MIB, far_pool, 0));
    CHECK(cu.cuMemAllocFromPoolAsync_ptsz(&address[4], 16 * MIB, own_pool, 0));
    expect(3 * MIB, 28 * MIB, 0);
    CHECK(cu.cuMemFreeAsync(address[0], 0));
    CHECK(cu.cuMemFreeAsync_ptsz(address[1], 0));
    CHECK(cu.cuMemFree_v2(address[2]));
    expect(0, 24 * MIB, 0);
    CHECK(cu.cuMemPoolDestroy(own_pool));
    CHECK(cu.cuStreamDestroy_v2(far_stream));
    expect(0, 24 * MIB, 0);
}

void scenario_virtual(void)
{
    word range, first, second, again;
    use_device(0);
    union padded_placement here = on_device(0);
    CHECK(cu.cuMemAddressReserve(&range, 64 * MIB, 0, 0, 0));
    CHECK(cu.cuMemCreate(&first, 2 * MIB, &here.placement, 0));
    CHECK(cu.cuMemCreate(&second, 4 * MIB, &here.placement, 0));
    expect(6 * MIB, 0, 0);
    CHECK(cu.cuMemMap(range, 2 * MIB, 0, first, 0));
    CHECK(cu.cuMemMap(range + 2 * MIB, 4 * MIB, 0, second, 0));
    CHECK(cu.cuMemMap(range + 32 * MIB, 4 * MIB, 0, second, 0));
    CHECK(cu.cuMemRelease(first));
    CHECK(cu.cuMemRelease(second));
    expect(6 * MIB, 0, 0); // mappings keep it, and mapping twice does not double it
    CHECK(cu.cuMemUnmap(range, 6 * MIB));
    expect(4 * MIB, 0, 0);
    CHECK(cu.cuMemRetainAllocationHandle(&again, range + 33 * MIB));
    CHECK(cu.cuMemUnmap(range + 32 * MIB, 4 * MIB));
    expect(4 * MIB, 0, 0);
    CHECK(cu.cuMemRelease(again));
    expect(0, 0, 0);
}

void scenario_arrays(void)
{
    word flat, solid, mipmapped, layered;
    use_device(0);
    CHECK(cu.cuArrayCreate_v2(&flat, &(struct array_2d){100, 50, FORMAT_FLOAT, 2}));
    size_t total = 100 * 50 * 8;
    expect(total, 0, 0);
    CHECK(cu.cuArray3DCreate_v2(&solid, &(struct array_3d){10, 20, 30, FORMAT_HALF, 4, 0}));
    total += 10 * 20 * 30 * 8;
    expect(total, 0, 0);
    CHECK(cu.cuMipmappedArrayCreate(&mipmapped, &(struct array_3d){8, 4, 0, FORMAT_UINT8, 1, 0}, 4));
    CHECK(
        cu.cuMipmappedArrayCreate(&layered, &(struct array_3d){4, 4, 5, FORMAT_UINT8, 1, ARRAY_LAYERED}, 2));
    expect(total + (32 + 8 + 2 + 1) + 5 * (16 + 4), 0, 0);
    CHECK(cu.cuMipmappedArrayDestroy(mipmapped));
    CHECK(cu.cuMipmappedArrayDestroy(layered));
    expect(total, 0, 0);
    CHECK(cu.cuArrayDestroy(flat));
    CHECK(cu.cuArrayDestroy(solid));
    expect(0, 0, 0);
}

void scenario_pinned(void)
{
    void *first, *second;
    use_device(0);
    expect(0, 0, 0);
    CHECK(cu.cuMemHostAlloc(&first, 32 * MIB, 0));
    expect(0, 0, 32 * MIB);
    CHECK(cu.cuMemAllocHost_v2(&second, 64 * MIB));
    expect(0, 0, 96 * MIB);
    CHECK(cu.cuMemFreeHost(first));
    expect(0, 0, 64 * MIB);
    CHECK(cu.cuMemFreeHost(second));
    expect(0, 0, 0);
}

void scenario_registered(void)
{
    use_device(0);
    void *memory = aligned_alloc(4096, 32 * MIB);
    expect(0, 0, 0);
    CHECK(cu.cuMemHostRegister_v2(memory, 32 * MIB, 0));
    expect(0, 0, 0);
    CHECK(cu.cuMemHostUnregister(memory));
    expect(0, 0, 0);
    free(memory);
}

union padded_node {
    struct any_node node;
    char bytes[256];
};

static union padded_node node_of_type(int type)
{
    union padded_node padded = {.bytes = {0}};
    padded.node.type = type;
    return padded;
}

static union padded_node alloc_node(size_t size)
{
    union padded_node padded = node_of_type(NODE_ALLOC);
    padded.node.alloc.placement = on_device(0).placement;
    padded.node.alloc.size = size;
    return padded;
}

void scenario_graph_nodes(void)
{
    word graph, nodes[3], other;
    use_device(0);
    CHECK(cu.cuGraphCreate(&graph, 0));
    union padded_node first = alloc_node(2 * MIB), second = alloc_node(4 * MIB), third = alloc_node(8 * MIB);
    union padded_node empty = node_of_type(NODE_EMPTY), freeing = node_of_type(NODE_FREE);
    CHECK(cu.cuGraphAddMemAllocNode(&nodes[0], graph, NULL, 0, &first.node.alloc));
    CHECK(cu.cuGraphAddNode(&nodes[1], graph, NULL, 0, &second.node));
    CHECK(cu.cuGraphAddNode_v2(&nodes[2], graph, NULL, NULL, 0, &third.node));
    CHECK(cu.cuGraphAddNode_v2(&other, graph, NULL, NULL, 0, &empty.node));
    expect(14 * MIB, 0, 0);
    CHECK(cu.cuGraphAddMemFreeNode(&other, graph, &nodes[0], 1, first.node.alloc.address));
    expect(12 * MIB, 0, 0);
    freeing.node.freed_address = third.node.alloc.address;
    CHECK(cu.cuGraphAddNode_v2(&other, graph, &nodes[2], NULL, 1, &freeing.node));
    expect(4 * MIB, 0, 0);
}

static void export_until_closed(int socket)
{
    word address;
    struct ipc_handle handle;
    use_device(0);
    CHECK(cu.cuMemAlloc_v2(&address, 8 * MIB));
    CHECK(cu.cuIpcGetMemHandle(&handle, address));
    CHECK(write(socket, &handle, sizeof handle) != sizeof handle);
    _exit(read(socket, &handle, 1) != 0);
}

void scenario_imported(void)
{
    int sockets[2], status, descriptor;
    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets));
    pid_t exporter = fork();
    close(sockets[exporter ? 1 : 0]);
    if (!exporter)
        export_until_closed(sockets[1]);

    word opened, own, imported;
    struct ipc_handle handle;
    use_device(0);
    union padded_placement shareable = on_device(0);
    shareable.placement.handle_types = SHARE_BY_DESCRIPTOR;
    CHECK(cu.cuMemCreate(&own, 2 * MIB, &shareable.placement, 0));
    CHECK(cu.cuMemExportToShareableHandle(&descriptor, own, SHARE_BY_DESCRIPTOR, 0));
    CHECK(cu.cuMemImportFromShareableHandle(&imported, descriptor, SHARE_BY_DESCRIPTOR));
    CHECK(read(sockets[0], &handle, sizeof handle) != sizeof handle);
    CHECK(cu.cuIpcOpenMemHandle_v2(&opened, handle, IPC_LAZY_PEER_ACCESS));
    expect(2 * MIB, 0, 0);
    CHECK(cu.cuIpcCloseMemHandle(opened));
    CHECK(cu.cuMemRelease(imported));
    expect(2 * MIB, 0, 0);
    CHECK(cu.cuMemRelease(own));
    expect(0, 0, 0);
    close(sockets[0]);
    CHECK(waitpid(exporter, &status, 0) != exporter || status);
}
