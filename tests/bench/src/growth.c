/* The loads of the group `growth` as a C programmer would write them. Each has a twin in `growth/`,
 * which says what it does, and gives the seconds that one operation took. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PROBES 50
#define LEN 256
#define BLOCK (LEN * sizeof(cl_uint))

/* The first failure. After it a load skips its work but still cleans up, so that the next can run. */
static cl_int status;
enum { STALL_ENDED = 1, NO_EQUIVALENT, WRONG_RESULT, WOULD_HANG };

#define TRY(call) ((void)(status || (status = (call))))
#define MAKE(create, ...) (status ? NULL : create(__VA_ARGS__, &status))
#define EXPECT(condition) TRY((condition) ? CL_SUCCESS : WRONG_RESULT)
#define EACH(i, count) for (size_t i = 0; i < (count); i++)
#define RELEASE(release, list, count) \
    do { \
        EACH(i, count) if (list[i]) release(list[i]); \
        free(list); \
    } while (0)
#define LOAD(name) double growth_##name(const Plain *p, size_t count, __attribute__((unused)) cl_uint steps)

typedef struct {
    cl_device_id device;
    cl_context context;
    cl_kernel fold, peek, stall;
    char name[256];
} Plain;

cl_int growth_take_status(void) {
    cl_int taken = status;
    status = CL_SUCCESS;
    return taken;
}

Plain *growth_new(cl_device_id device, const char *source) {
    static Plain p;
    p.device = device;
    TRY(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof p.name, p.name, NULL));
    p.context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    cl_program program = MAKE(clCreateProgramWithSource, p.context, 1, &source, NULL);
    TRY(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    p.fold = MAKE(clCreateKernel, program, "fold");
    p.peek = MAKE(clCreateKernel, program, "peek");
    p.stall = MAKE(clCreateKernel, program, "stall");
    TRY(clReleaseProgram(program));
    return status ? NULL : &p;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void *handles(size_t count) {
    void *list = calloc(count + 1, sizeof(void *));
    if (!list)
        abort();
    return list;
}

static cl_command_queue new_queue(const Plain *p, int out_of_order) {
    cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    return MAKE(clCreateCommandQueueWithProperties, p->context, p->device, out_of_order ? list : NULL);
}

enum { FIRST, SECOND, UNORDERED };

/* Intel's CPU driver deadlocks if an out-of-order queue is released just as its last command ends,
 * so the loads share their queues, which are kept. */
static cl_command_queue kept_queue(const Plain *p, int which) {
    static cl_command_queue queues[3];
    return queues[which] ? queues[which] : (queues[which] = new_queue(p, which == UNORDERED));
}

static cl_mem *zeros(const Plain *p, cl_command_queue queue, size_t count, size_t size) {
    cl_mem *list = handles(count);
    cl_uint zero = 0;
    EACH(i, count) {
        list[i] = MAKE(clCreateBuffer, p->context, CL_MEM_READ_WRITE, size, NULL);
        TRY(clEnqueueFillBuffer(queue, list[i], &zero, sizeof zero, 0, size, 0, NULL, NULL));
    }
    TRY(clFinish(queue));
    return list;
}

static const size_t ONE = 1;

static void bind(cl_kernel kernel, cl_mem x, cl_uint number) {
    TRY(clSetKernelArg(kernel, 0, sizeof x, &x));
    TRY(clSetKernelArg(kernel, 1, sizeof number, &number));
}

static void launch(cl_command_queue queue, cl_kernel kernel, cl_mem x, cl_uint number, cl_uint count,
                   const cl_event *waits, cl_event *event) {
    bind(kernel, x, number);
    TRY(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &ONE, NULL, count, waits, event));
}

/* What the kernel `fold` makes of 0 with `count` terms of 1. */
static cl_uint folded(size_t count) {
    cl_uint x = 0;
    EACH(i, count) x = x * 3 + 1;
    return x;
}

static void expect_cell(cl_command_queue queue, cl_mem cell, cl_uint expected) {
    cl_uint value;
    TRY(clEnqueueReadBuffer(queue, cell, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    EXPECT(value == expected);
}

/* The chunks of `size` bytes must start with 1, 2, 3 and so on. */
static void expect_chunks(cl_command_queue queue, cl_mem whole, size_t count, size_t size) {
    cl_uint *all = malloc(count * size);
    TRY(clEnqueueReadBuffer(queue, whole, CL_TRUE, 0, count * size, all, 0, NULL, NULL));
    EACH(i, count) EXPECT(all[i * size / sizeof *all] == i + 1);
    free(all);
}

static cl_event new_gate(const Plain *p) {
    /* PoCL 3.1's device `basic` deadlocks when a user event is set that a command waits for. */
    TRY(strncmp(p->name, "basic-", 6) ? CL_SUCCESS : WOULD_HANG);
    return MAKE(clCreateUserEvent, p->context);
}

/* Also after a failure, or the queue would never finish. */
static void open_gates(cl_event *gates, size_t count) {
    EACH(i, count) {
        cl_int set = gates[i] ? clSetUserEventStatus(gates[i], CL_COMPLETE) : CL_SUCCESS;
        TRY(set);
    }
}

static double held(const Plain *p, size_t count, size_t gate_count) {
    cl_command_queue queue = kept_queue(p, UNORDERED);
    cl_mem *cells = zeros(p, queue, count, sizeof(cl_uint));
    cl_event *gates = handles(gate_count), *leaders = handles(count);
    double start = now();
    EACH(i, gate_count) gates[i] = new_gate(p);
    EACH(i, count) launch(queue, p->fold, cells[i], 1, 1, &gates[i % gate_count], &leaders[i]);
    EACH(i, count) launch(queue, p->fold, cells[i], 2, 1, &leaders[i], NULL);
    open_gates(gates, gate_count);
    TRY(clFinish(queue));
    double cost = (now() - start) / count;
    EACH(i, count) expect_cell(queue, cells[i], 1 * 3 + 2);
    RELEASE(clReleaseEvent, gates, gate_count);
    RELEASE(clReleaseEvent, leaders, count);
    RELEASE(clReleaseMemObject, cells, count);
    return cost;
}

LOAD(held_by_one) { return held(p, count, 1); }

LOAD(held_by_each) { return held(p, count, count); }

LOAD(user_events) {
    cl_command_queue queue = kept_queue(p, FIRST);
    cl_mem *cell = zeros(p, queue, 1, sizeof(cl_uint));
    cl_event *gates = handles(count);
    double start = now();
    EACH(i, count) {
        gates[i] = new_gate(p);
        launch(queue, p->fold, *cell, 1, 1, &gates[i], NULL);
    }
    open_gates(gates, count);
    TRY(clFinish(queue));
    double cost = (now() - start) / count;
    expect_cell(queue, *cell, folded(count));
    RELEASE(clReleaseEvent, gates, count);
    RELEASE(clReleaseMemObject, cell, 1);
    return cost;
}

static void check_pending(cl_event stall) {
    cl_int progress;
    TRY(clGetEventInfo(stall, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress, NULL));
    TRY(progress == CL_COMPLETE ? STALL_ENDED : CL_SUCCESS);
}

LOAD(beside_held) {
    cl_command_queue first = kept_queue(p, FIRST), second = kept_queue(p, SECOND);
    cl_mem *cells = zeros(p, first, 2, sizeof(cl_uint));
    cl_event *gate = handles(1), *stall = handles(1);
    *gate = new_gate(p);
    /* The queue's order holds all that follow the first. */
    EACH(i, count) launch(first, p->fold, cells[0], 1, !i, i ? NULL : gate, NULL);
    launch(second, p->stall, cells[1], steps, 0, NULL, stall);
    TRY(clFlush(second));
    double start = now();
    EACH(i, PROBES) launch(second, p->fold, cells[1], 1, 0, NULL, NULL);
    double cost = (now() - start) / PROBES;
    check_pending(*stall);
    open_gates(gate, 1);
    clFinish(first);
    clFinish(second);
    expect_cell(first, cells[0], folded(count));
    expect_cell(second, cells[1], folded(1 + PROBES));
    RELEASE(clReleaseEvent, stall, 1);
    RELEASE(clReleaseEvent, gate, 1);
    RELEASE(clReleaseMemObject, cells, 2);
    return cost;
}

static double readers(const Plain *p, size_t count, cl_uint steps, int write) {
    cl_command_queue queue = kept_queue(p, UNORDERED);
    cl_mem *cells = zeros(p, queue, 2, sizeof(cl_uint));
    cl_event *stall = handles(1), *reads = handles(count);
    launch(queue, p->stall, cells[0], steps, 0, NULL, stall);
    TRY(clFlush(queue));
    double start = now();
    EACH(i, count) {
        TRY(clSetKernelArg(p->peek, 0, sizeof(cl_mem), &cells[0]));
        TRY(clSetKernelArg(p->peek, 1, sizeof(cl_mem), i + 1 < count ? NULL : &cells[1]));
        TRY(clEnqueueNDRangeKernel(queue, p->peek, 1, NULL, &ONE, NULL, 1, stall, &reads[i]));
    }
    if (write) {
        start = now();
        launch(queue, p->fold, cells[0], 1, count, reads, NULL);
    }
    double cost = (now() - start) / count;
    check_pending(*stall);
    clFinish(queue);
    expect_cell(queue, cells[0], folded(1 + write));
    expect_cell(queue, cells[1], 1);
    RELEASE(clReleaseEvent, reads, count);
    RELEASE(clReleaseEvent, stall, 1);
    RELEASE(clReleaseMemObject, cells, 2);
    return cost;
}

LOAD(readers) { return readers(p, count, steps, 0); }

LOAD(writer) { return readers(p, count, steps, 1); }

LOAD(slices) {
    cl_command_queue queue = kept_queue(p, UNORDERED);
    cl_uint bits = 32;
    TRY(clGetDeviceInfo(p->device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, sizeof bits, &bits, NULL));
    size_t size = bits / 8;
    cl_mem *cell = zeros(p, queue, 1, sizeof(cl_uint)), *whole = zeros(p, queue, 1, count * size);
    cl_mem *chunks = handles(count);
    cl_event *stall = handles(1);
    launch(queue, p->stall, *cell, steps, 0, NULL, stall);
    TRY(clFlush(queue));
    double start = now();
    EACH(i, count) {
        cl_buffer_region region = {i * size, size};
        chunks[i] = MAKE(clCreateSubBuffer, *whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
        launch(queue, p->fold, chunks[i], i + 1, 1, stall, NULL);
    }
    double cost = (now() - start) / count;
    check_pending(*stall);
    clFinish(queue);
    expect_chunks(queue, *whole, count, size);
    RELEASE(clReleaseEvent, stall, 1);
    RELEASE(clReleaseMemObject, chunks, count);
    RELEASE(clReleaseMemObject, whole, 1);
    RELEASE(clReleaseMemObject, cell, 1);
    return cost;
}

/* The device's revision of cl_khr_command_buffer, or 0. */
static cl_version command_buffer_revision(const Plain *p) {
    static cl_name_version all[512];
    size_t size;
    if (!clGetDeviceInfo(p->device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof all, all, &size))
        EACH(i, size / sizeof *all) if (!strcmp(all[i].name, "cl_khr_command_buffer")) return all[i].version;
    return 0;
}

/* The signatures are spelled out because headers differ in the revision that they have, if any. */
#define FIND(result, name, ...) \
    result (*name)(__VA_ARGS__) = clGetExtensionFunctionAddressForPlatform(platform, #name); \
    TRY(name ? CL_SUCCESS : NO_EQUIVALENT)

LOAD(recording) {
    /* `cl` records natively with these revisions, and asks the older ones for simultaneous use. */
    cl_version revision = command_buffer_revision(p);
    if (revision < CL_MAKE_VERSION(0, 9, 5) || revision >= CL_MAKE_VERSION(2, 0, 0))
        return status = NO_EQUIVALENT;
    cl_ulong simultaneous[] = {0x1293 /* CL_COMMAND_BUFFER_FLAGS_KHR */, 1, 0};
    cl_ulong *flags = revision < CL_MAKE_VERSION(0, 9, 8) ? simultaneous : NULL;
    cl_platform_id platform = NULL;
    TRY(clGetDeviceInfo(p->device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    FIND(void *, clCreateCommandBufferKHR, cl_uint, cl_command_queue *, cl_ulong *, cl_int *);
    FIND(cl_int, clCommandNDRangeKernelKHR, void *, void *, void *, cl_kernel, cl_uint, void *,
         const size_t *, void *, cl_uint, cl_uint *, cl_uint *, void *);
    FIND(cl_int, clFinalizeCommandBufferKHR, void *);
    FIND(cl_int, clEnqueueCommandBufferKHR, cl_uint, void *, void *, cl_uint, void *, void *);
    FIND(cl_int, clReleaseCommandBufferKHR, void *);
    cl_command_queue queue = kept_queue(p, FIRST);
    cl_mem *cell = zeros(p, queue, 1, sizeof(cl_uint));
    double start = now();
    void *recorded = MAKE(clCreateCommandBufferKHR, 1, &queue, flags);
    cl_uint point = 0;
    EACH(i, count) {
        cl_uint previous = point;
        bind(p->fold, *cell, 1);
        TRY(clCommandNDRangeKernelKHR(recorded, NULL, NULL, p->fold, 1, NULL, &ONE, NULL, i > 0,
                                      i ? &previous : NULL, &point, NULL));
    }
    TRY(clFinalizeCommandBufferKHR(recorded));
    double cost = (now() - start) / count;
    TRY(clEnqueueCommandBufferKHR(0, NULL, recorded, 0, NULL, NULL));
    expect_cell(queue, *cell, folded(count));
    if (recorded)
        clReleaseCommandBufferKHR(recorded);
    RELEASE(clReleaseMemObject, cell, 1);
    return cost;
}

static cl_uint *map(cl_command_queue queue, cl_mem buffer, size_t offset, cl_bool blocking) {
    return MAKE(clEnqueueMapBuffer, queue, buffer, blocking, CL_MAP_READ | CL_MAP_WRITE, offset, BLOCK, 0,
                NULL, NULL);
}

/* Also after a failure, as some drivers never free a buffer that is mapped. */
static void unmap(cl_command_queue queue, cl_mem buffer, cl_uint *host) {
    cl_int unmapped = host ? clEnqueueUnmapMemObject(queue, buffer, host, 0, NULL, NULL) : CL_SUCCESS;
    TRY(unmapped);
}

LOAD(mappings) {
    cl_command_queue queue = kept_queue(p, FIRST);
    cl_mem *whole = zeros(p, queue, 1, count * BLOCK);
    cl_uint **hosts = handles(count);
    double start = now();
    EACH(i, count) hosts[i] = map(queue, *whole, i * BLOCK, CL_TRUE);
    EACH(i, count) {
        if (hosts[i])
            hosts[i][0] = i + 1;
        unmap(queue, *whole, hosts[i]);
    }
    TRY(clFinish(queue));
    double cost = (now() - start) / count;
    expect_chunks(queue, *whole, count, BLOCK);
    free(hosts);
    RELEASE(clReleaseMemObject, whole, 1);
    return cost;
}

/* What a pool does on a miss: it creates a buffer while its idle ones live. */
LOAD(allocation) {
    cl_mem *idle = handles(count), *fresh = handles(PROBES);
    EACH(i, count) idle[i] = MAKE(clCreateBuffer, p->context, CL_MEM_READ_WRITE, BLOCK, NULL);
    double start = now();
    EACH(i, PROBES) fresh[i] = MAKE(clCreateBuffer, p->context, CL_MEM_READ_WRITE, 2 * BLOCK, NULL);
    double cost = (now() - start) / PROBES;
    RELEASE(clReleaseMemObject, fresh, PROBES);
    RELEASE(clReleaseMemObject, idle, count);
    return cost;
}

LOAD(pinned) {
    cl_command_queue queue = kept_queue(p, FIRST);
    size_t all = PROBES + count;
    cl_mem *blocks = handles(all);
    cl_uint **hosts = handles(all);
    EACH(i, all) {
        blocks[i] = MAKE(clCreateBuffer, p->context, CL_MEM_ALLOC_HOST_PTR, BLOCK, NULL);
        hosts[i] = map(queue, blocks[i], 0, i + 1 == all);
    }
    EACH(i, status ? 0 : all) hosts[i][LEN - 1] = 7;
    double start = now(), cost = 0;
    EACH(i, all) {
        EXPECT(hosts[i][LEN - 1] == 7);
        unmap(queue, blocks[i], hosts[i]);
        /* Waiting for each of those that are not timed would only make the group longer. */
        if (i < PROBES || i + 1 == all)
            TRY(clFinish(queue));
        if (blocks[i])
            clReleaseMemObject(blocks[i]);
        if (i + 1 == PROBES)
            cost = (now() - start) / PROBES;
    }
    free(hosts);
    free(blocks);
    return cost;
}

LOAD(queues) {
    cl_command_queue *queues = handles(count);
    double start = now();
    EACH(i, count) queues[i] = new_queue(p, 0);
    double cost = (now() - start) / count;
    cl_mem *cell = zeros(p, queues[0], 1, sizeof(cl_uint));
    expect_cell(queues[count ? count - 1 : 0], *cell, 0);
    RELEASE(clReleaseMemObject, cell, 1);
    RELEASE(clReleaseCommandQueue, queues, count);
    return cost;
}
