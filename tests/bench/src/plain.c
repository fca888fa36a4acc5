/* The same work as a C programmer would write it, and a switch that stubs the driver out. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define ITEMS 256
#define CHECK(status) check(status, __LINE__)

static void check(cl_int status, int line) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "plain.c:%d: status %d\n", line, status);
        exit(1);
    }
}

typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem small[6], large, pinned;
    void *mapped;
} Plain;

static cl_mem buffer(Plain *p, cl_mem_flags flags, size_t size, const void *data) {
    cl_int status;
    cl_mem made = clCreateBuffer(p->context, flags, size, (void *)data, &status);
    CHECK(status);
    return made;
}

static cl_kernel build(Plain *p, const char *source) {
    cl_int status;
    cl_program program = clCreateProgramWithSource(p->context, 1, &source, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "axpy", &status);
    CHECK(status);
    CHECK(clReleaseProgram(program));
    return kernel;
}

void plain_build(Plain *p, const char *source) { CHECK(clReleaseKernel(build(p, source))); }

Plain *plain_new(cl_device_id device, const char *source, const float *ones) {
    cl_int status;
    Plain *p = calloc(1, sizeof *p);
    p->device = device;
    p->context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CHECK(status);
    p->queue = clCreateCommandQueueWithProperties(p->context, device, NULL, &status);
    CHECK(status);
    p->kernel = build(p, source);
    for (int i = 0; i < 6; i++)
        p->small[i] = buffer(p, CL_MEM_COPY_HOST_PTR, ITEMS * sizeof(float), ones);
    return p;
}

float plain_launch(Plain *p, size_t count, int alternate) {
    size_t global = ITEMS;
    cl_mem *set = p->small;
    for (size_t i = 0; i < count; i++) {
        float a = (float)i;
        set = p->small + (alternate ? i % 2 * 3 : 0);
        CHECK(clSetKernelArg(p->kernel, 0, sizeof a, &a));
        for (int n = 0; n < 3; n++)
            CHECK(clSetKernelArg(p->kernel, n + 1, sizeof(cl_mem), &set[n]));
        CHECK(clEnqueueNDRangeKernel(p->queue, p->kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    }
    float out[ITEMS];
    CHECK(clEnqueueReadBuffer(p->queue, set[2], CL_TRUE, 0, sizeof out, out, 0, NULL, NULL));
    return out[0];
}

uint64_t plain_query(Plain *p, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        cl_uint units;
        CHECK(clGetDeviceInfo(p->device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
        sum += units;
    }
    return sum;
}

void plain_resize(Plain *p, size_t size) {
    if (p->large)
        CHECK(clReleaseMemObject(p->large));
    p->large = buffer(p, CL_MEM_READ_WRITE, size, NULL);
}

void plain_write(Plain *p, const void *data, size_t size) {
    CHECK(clEnqueueWriteBuffer(p->queue, p->large, CL_TRUE, 0, size, data, 0, NULL, NULL));
}

void plain_read(Plain *p, void *into, size_t size) {
    CHECK(clEnqueueReadBuffer(p->queue, p->large, CL_TRUE, 0, size, into, 0, NULL, NULL));
}

void plain_finish(Plain *p) { CHECK(clFinish(p->queue)); }

/* Pinned memory of `size` bytes, in place of the last; none if `size` is 0. */
void *plain_pin(Plain *p, size_t size) {
    cl_int status;
    if (p->pinned) {
        CHECK(clEnqueueUnmapMemObject(p->queue, p->pinned, p->mapped, 0, NULL, NULL));
        CHECK(clReleaseMemObject(p->pinned));
    }
    p->pinned = size ? buffer(p, CL_MEM_ALLOC_HOST_PTR, size, NULL) : NULL;
    if (!size)
        return NULL;
    p->mapped = clEnqueueMapBuffer(p->queue, p->pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size,
                                   0, NULL, NULL, &status);
    CHECK(status);
    return p->mapped;
}

void plain_fill(Plain *p, size_t size, float value, int fresh) {
    cl_mem target = fresh ? buffer(p, CL_MEM_READ_WRITE, size, NULL) : p->large;
    CHECK(clEnqueueFillBuffer(p->queue, target, &value, sizeof value, 0, size, 0, NULL, NULL));
    CHECK(clFinish(p->queue));
    if (fresh)
        CHECK(clReleaseMemObject(target));
}

/* The loader reaches a driver through a table at the start of each object. Changing that table stubs
 * the driver out for all contenders alike, however they have loaded OpenCL. */
static uint64_t stubbed_calls;

static cl_int stub_succeed(void) {
    stubbed_calls++;
    return CL_SUCCESS;
}

static cl_int stub_enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                           const size_t *offset, const size_t *global, const size_t *local,
                           cl_uint count, const cl_event *waits, cl_event *event) {
    (void)kernel, (void)dimensions, (void)offset, (void)global, (void)local, (void)count, (void)waits;
    if (event)
        *event = (cl_event)queue; /* Any object leads the loader to the stubbed release. */
    return stub_succeed();
}

static cl_int stub_kernel_info(cl_kernel kernel, cl_kernel_info query, size_t size, void *value,
                               size_t *size_ret) {
    (void)kernel, (void)size;
    CHECK(query != CL_KERNEL_NUM_ARGS);
    if (value)
        *(cl_uint *)value = 4;
    if (size_ret)
        *size_ret = sizeof(cl_uint);
    return stub_succeed();
}

/* Switches the stubs on or off, and gives the number of calls that they have had. */
uint64_t plain_stub(Plain *p, int on) {
    static cl_icd_dispatch real;
    cl_icd_dispatch *table = *(cl_icd_dispatch **)p->kernel;
    uintptr_t page = (uintptr_t)table & -(uintptr_t)sysconf(_SC_PAGESIZE);
    CHECK(mprotect((void *)page, (uintptr_t)(table + 1) - page, PROT_READ | PROT_WRITE));
    if (on) {
        real.clSetKernelArg = table->clSetKernelArg;
        real.clEnqueueNDRangeKernel = table->clEnqueueNDRangeKernel;
        real.clGetKernelInfo = table->clGetKernelInfo;
        real.clReleaseEvent = table->clReleaseEvent;
        stubbed_calls = 0;
    }
    table->clSetKernelArg = on ? (void *)stub_succeed : (void *)real.clSetKernelArg;
    table->clEnqueueNDRangeKernel = on ? stub_enqueue : real.clEnqueueNDRangeKernel;
    table->clGetKernelInfo = on ? stub_kernel_info : real.clGetKernelInfo;
    table->clReleaseEvent = on ? (void *)stub_succeed : (void *)real.clReleaseEvent;
    return stubbed_calls;
}
