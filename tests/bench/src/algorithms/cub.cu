// CUB behind three C functions. `cub.rs` compiles it where there is an `nvcc`.

#include <cub/cub.cuh>
#include <string>

namespace {
using u32 = unsigned;
using u64 = unsigned long long;

void *input, *output, *values, *moved, *scratch;
u32 *small;
size_t scratch_bytes;

struct IsOdd {
    __device__ bool operator()(u32 x) const { return x & 1; }
};
struct IsLess {
    __device__ bool operator()(u32 a, u32 b) const { return a < b; }
};

// With no `temp` it only says how much it needs.
template <class T> cudaError_t call(const std::string &row, void *temp, size_t &bytes, int len) {
    T *x = (T *)input, *y = (T *)output;
    if (row == "sum") return cub::DeviceReduce::Sum(temp, bytes, x, y, len);
    if (row == "scan") return cub::DeviceScan::InclusiveSum(temp, bytes, x, y, len);
    if (row == "sort") return cub::DeviceRadixSort::SortKeys(temp, bytes, x, y, len);
    if constexpr (std::is_same_v<T, u32>) {
        if (row == "filter") return cub::DeviceSelect::If(temp, bytes, x, y, small, len, IsOdd());
        if (row == "histogram") return cub::DeviceHistogram::HistogramEven(temp, bytes, x, y, 257, 0u, 1u << 31, len);
        if (row == "bytes") return cub::DeviceHistogram::HistogramEven(temp, bytes, (unsigned char *)x, y, 257, 0, 256, 4 * len);
        if (row == "pairs") return cub::DeviceRadixSort::SortPairs(temp, bytes, x, y, (T *)values, (T *)moved, len);
        if (row == "merge") return cub::DeviceMergeSort::StableSortKeysCopy(temp, bytes, x, y, len, IsLess());
        if (row == "segments") return cub::DeviceSegmentedSort::StableSortKeys(temp, bytes, x, y, len, len / 64, (u32 *)values, (u32 *)values + 1);
    }
    return cudaErrorInvalidValue;
}

cudaError_t call(const char *row, const std::string &type, void *temp, size_t &bytes, int len) {
    return type == "u32" ? call<u32>(row, temp, bytes, len)
         : type == "u64" ? call<u64>(row, temp, bytes, len)
                         : call<float>(row, temp, bytes, len);
}
}

// Takes the input, and the starts of segments.
extern "C" int cub_prepare(const char *row, const char *type, const void *data, size_t bytes, int len, const u32 *starts) {
    for (void **memory : {&input, &output, &values, &moved, (void **)&small, &scratch}) cudaFree(*memory);
    for (void **memory : {&input, &output, &values, &moved}) cudaMalloc(memory, bytes + 1024);
    cudaMalloc(&small, 8);
    cudaMemcpy(input, data, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(values, starts, (len / 64 + 1) * 4, cudaMemcpyHostToDevice);
    call(row, type, nullptr, scratch_bytes, len);
    cudaMalloc(&scratch, scratch_bytes);
    return cudaGetLastError();
}

extern "C" int cub_run(const char *row, const char *type, int len) {
    cudaError_t error = call(row, type, scratch, scratch_bytes, len);
    return error ? error : cudaDeviceSynchronize();
}

extern "C" int cub_read(void *to, size_t bytes) { return cudaMemcpy(to, output, bytes, cudaMemcpyDeviceToHost); }
