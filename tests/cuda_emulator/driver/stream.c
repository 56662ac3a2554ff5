#include "tests/cuda_emulator/driver/stream.h"

#include <stdlib.h>
#include <string.h>

#include "tests/cuda_emulator/driver/memory.h"
#include "tests/cuda_emulator/settings.h"

enum { START_NS = 5000 }; /* of any piece of work */

struct node {
    stream_work *work;
    struct node *next;
    size_t task_bytes;
    max_align_t task[];
};

struct CUgraph_st {
    struct node *first, *last;
};

struct CUgraphExec_st {
    struct CUgraph_st graph;
};

struct CUstream_st {
    CUcontext context;
    bool blocking; /* it waits for the legacy stream, and that for it */
};

struct CUevent_st {
    bool timed;
    enum { UNRECORDED, CAPTURED, RECORDED } state;
    uint64_t at_ns;
};

static struct {
    uint64_t now_ns;
    CUstream capturing; /* one at a time is emulated */
    CUgraph captured;
    bool invalidated, is_strict;
} device;

static CUresult append(CUgraph graph, stream_work *work, const void *task, size_t task_bytes)
{
    struct node *node = malloc(sizeof *node + task_bytes);
    if (!node)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *node = (struct node){work, NULL, task_bytes};
    memcpy(node->task, task, task_bytes);
    *(graph->last ? &graph->last->next : &graph->first) = node;
    graph->last = node;
    return CUDA_SUCCESS;
}

static void clear(CUgraph graph)
{
    while (graph->first) {
        struct node *node = graph->first;
        graph->first = node->next;
        free(node);
    }
}

static CUresult invalidate(CUresult code)
{
    device.invalidated = true;
    return code;
}

static bool is_legacy(CUstream stream)
{
    return (uintptr_t)stream <= 1;
}

static bool is_capturing(CUstream stream)
{
    return stream && stream == device.capturing;
}

static CUresult check_stream(CUstream stream)
{
    if (!is_legacy(stream))
        return stream->context == context_current() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
    if (device.capturing && device.capturing->blocking)
        return invalidate(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    return CUDA_SUCCESS;
}

static uint64_t stamp_event(void *task)
{
    CUevent event = *(CUevent *)task;
    event->state = RECORDED;
    uint64_t tick_ns = (uint64_t)setting("TICK_NS", 1);
    event->at_ns = device.now_ns / tick_ns * tick_ns;
    return 0;
}

static void perform(stream_work *work, void *task)
{
    if (!context_is_dead()) {
        uint64_t took_ns = work(task);
        device.now_ns += work == stamp_event ? 0 : START_NS + took_ns;
    }
}

CUresult stream_enqueue(CUstream stream, stream_work *work, void *task, size_t task_bytes)
{
    REQUIRE(check_stream(stream));
    if (is_capturing(stream))
        return device.invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                  : append(device.captured, work, task, task_bytes);
    memory_set_working(true);
    perform(work, task);
    memory_set_working(false);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    REQUIRE(context_enter(__func__, 0));
    if (!(*phStream = malloc(sizeof **phStream)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    **phStream = (struct CUstream_st){context_current(), !(Flags & CU_STREAM_NON_BLOCKING)};
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    REQUIRE(context_enter(__func__, 0));
    return is_capturing(hStream) || (device.capturing && device.is_strict)
               ? invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
               : check_stream(hStream);
}

CUresult cuCtxSynchronize(void)
{
    REQUIRE(context_enter(__func__, 0));
    return device.capturing ? invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) : CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    REQUIRE(context_enter(__func__, 0));
    if (!(*phEvent = malloc(sizeof **phEvent)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    **phEvent = (struct CUevent_st){.timed = !(Flags & CU_EVENT_DISABLE_TIMING)};
    return CUDA_SUCCESS;
}

/* In a capture, only an external record becomes a node that takes the time. */
CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags)
{
    REQUIRE(context_enter(__func__, 0));
    bool external = flags == CU_EVENT_RECORD_EXTERNAL;
    if (external && !is_capturing(hStream))
        return CUDA_ERROR_ILLEGAL_STATE;
    if (external || !is_capturing(hStream))
        return stream_enqueue(hStream, stamp_event, &hEvent, sizeof(CUevent));
    hEvent->state = CAPTURED;
    return CUDA_SUCCESS;
}

/* The name without a version, which every driver has. It does not report a fault. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    REQUIRE(device_enter(__func__, 0));
    if (hStart->state == CAPTURED || hEnd->state == CAPTURED)
        return CUDA_ERROR_CAPTURED_EVENT;
    if (!hStart->timed || !hEnd->timed || hStart->state != RECORDED || hEnd->state != RECORDED)
        return CUDA_ERROR_INVALID_HANDLE;
    *pMilliseconds = (float)(int64_t)(hEnd->at_ns - hStart->at_ns) * 1e-6F;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    REQUIRE(context_enter(__func__, 0));
    if (is_legacy(hStream) || setting("NO_CAPTURE", 0))
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (device.capturing)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (!(device.captured = calloc(1, sizeof *device.captured)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    device.capturing = hStream;
    device.invalidated = false;
    device.is_strict = mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    REQUIRE(context_enter(__func__, 0));
    if (!is_capturing(hStream))
        return CUDA_ERROR_ILLEGAL_STATE;
    device.capturing = NULL;
    *phGraph = device.invalidated ? NULL : device.captured;
    if (*phGraph)
        return CUDA_SUCCESS;
    clear(device.captured);
    free(device.captured);
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    REQUIRE(context_enter(__func__, 0));
    if (!hGraph || flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (!(*phGraphExec = calloc(1, sizeof **phGraphExec)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (const struct node *node = hGraph->first; node; node = node->next)
        REQUIRE(append(&(*phGraphExec)->graph, node->work, node->task, node->task_bytes));
    return CUDA_SUCCESS;
}

CUresult cuGraphUpload(CUgraphExec hGraphExec, CUstream hStream)
{
    REQUIRE(context_enter(__func__, 0));
    return hGraphExec ? check_stream(hStream) : CUDA_ERROR_INVALID_VALUE;
}

static uint64_t run_graph(void *task)
{
    for (struct node *node = ((CUgraph)task)->first; node; node = node->next)
        perform(node->work, node->task);
    return 0;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    REQUIRE(context_enter(__func__, 0));
    if (is_capturing(hStream))
        return invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return hGraphExec ? stream_enqueue(hStream, run_graph, &hGraphExec->graph, sizeof *hGraphExec)
                      : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    REQUIRE(context_enter(__func__, 0));
    if (!hGraph)
        return CUDA_ERROR_INVALID_VALUE;
    clear(hGraph);
    free(hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    REQUIRE(context_enter(__func__, 0));
    if (!hGraphExec)
        return CUDA_ERROR_INVALID_VALUE;
    clear(&hGraphExec->graph);
    free(hGraphExec);
    return CUDA_SUCCESS;
}
