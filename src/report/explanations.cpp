#include "report/explanations.hpp"

namespace warpcheck::report {

Explanation explanation_of(Kind kind) {
  switch (kind) {
    case Kind::assertion:
      return {"A check in a kernel was false: WC_ASSERT, WC_EXPECT or CUDA's own assert.",
              "Start from the first thread and its values. If only the last block fails, test the index "
              "before the check.",
              "- WC_ASSERT(rows[i] >= 0);\n+ if (i < n) WC_ASSERT(rows[i] >= 0);"};
    case Kind::out_of_bounds:
      return {
          "An access, copy or fill went outside its array. A GPU often lands in a neighbour and says "
          "nothing.",
          "A grid is rounded up to whole blocks, so test every index against its own array's size. Check "
          "that sizes are in bytes.",
          "- tile[threadIdx.x] = scales[i];\n+ tile[threadIdx.x] = i < n ? scales[i] : 0;"};
    case Kind::misaligned:
      return {"An access of N bytes had an address that is no multiple of N.",
              "Round offsets and row lengths up to the wide type's size, or use narrow accesses for the part "
              "that is not aligned.",
              "- auto* values = (double*)(arena + count * sizeof(int));\n+ auto* values = (double*)(arena + "
              "(count * sizeof(int) + 7) / 8 * 8);"};
    case Kind::use_after_free:
      return {
          "Memory was used after it was freed. A GPU hands the address out again, so the data is someone "
          "else's.",
          "Update every copy of the pointer when a buffer is replaced, and order an asynchronous free after "
          "its last use.",
          "  cudaFree(entries);\n  cudaMalloc(&entries, bigger);\n+ table.entries = entries;"};
    case Kind::invalid_address:
      return {
          "A pointer led to no memory that its user can reach: null, the host's in a kernel, or the device's "
          "on the host.",
          "Check that the allocation succeeded, and that each side is given its own copy of the data.",
          "- scale<<<blocks, 256>>>(host.data());\n+ scale<<<blocks, 256>>>(device_copy);"};
    case Kind::invalid_free:
      return {"A pointer was freed twice, by the wrong call, or is not the start of an allocation.",
              "Give each allocation one owner, and free it with the call that matches its allocation.",
              "  cudaMallocHost(&pinned, size);\n- cudaFree(pinned);\n+ cudaFreeHost(pinned);"};
    case Kind::leak:
      return {"An allocation was never freed.", "Free it, or hold it in an owner that does.",
              "- cudaMalloc(&values, n * sizeof(float));\n+ wc::buffer<float> values(n);"};
    case Kind::uninitialized:
      return {
          "A value that nothing had written decided a branch or an address, was updated atomically, or went "
          "into a result that reached the host. As a warning: output that nothing wrote was copied to the "
          "host.",
          "cudaMalloc and shared arrays start with whatever was there. Clear accumulators, and pad partial "
          "tiles.",
          "- if (i < n) tile[threadIdx.x] = in[i];\n+ tile[threadIdx.x] = i < n ? in[i] : 0;"};
    case Kind::data_race:
      return {
          "Two threads touched the same bytes, one of them wrote, and nothing ordered them. The answer may "
          "still be right today.",
          "Within a block put a barrier between the two. Between blocks use atomics, a fence on both sides "
          "of a flag, or two kernels.",
          "  tile[threadIdx.x] = in[i];\n+ __syncthreads();\n  out[i] = tile[threadIdx.x ^ 1];"};
    case Kind::stream_race:
      return {"Two operations touched the same memory from streams that nothing orders.",
              "Put both on one stream, or have one wait for an event. A non-blocking stream does not wait "
              "for the default stream.",
              "- cudaMemsetAsync(counts, 0, size);\n+ cudaMemsetAsync(counts, 0, size, stream);\n  "
              "count<<<blocks, 256, 0, stream>>>(counts);"};
    case Kind::barrier_divergence:
      return {
          "Threads of one block waited at different __syncthreads, or left a loop that holds one on "
          "different turns.",
          "Move the barrier out of any branch that only some of the block's threads take.",
          "- if (i < n) { load(); __syncthreads(); }\n+ if (i < n) load();\n+ __syncthreads();"};
    case Kind::warp_mask:
      return {"A shuffle, vote or __syncwarp had a mask that does not match the lanes which took part.",
              "Work out the mask before the branch, with a ballot, and give every lane in it the same one.",
              "- if (i < n) x = __shfl_sync(0xffffffff, x, 0);\n+ unsigned mask = __ballot_sync(0xffffffff, "
              "i < n);\n+ if (i < n) x = __shfl_sync(mask, x, 0);"};
    case Kind::aliasing:
      return {
          "A kernel read what it had written through the read-only cache, which may still hold the old "
          "value.",
          "The compiler uses that cache for __ldg and for const __restrict__ pointers. Pass separate "
          "buffers, or drop the promise.",
          "- __global__ void sweep(const float* __restrict__ in, float* __restrict__ out)\n+ __global__ void "
          "sweep(const float* in, float* out)"};
    case Kind::deadlock:
      return {"Threads waited for something that could never happen, or a launch ran past --timeout.",
              "See where each group of threads stands. Blocks may wait for each other only if all are "
              "resident, which a cooperative launch ensures.",
              "- while (*arrived < gridDim.x) {}\n+ cooperative_groups::this_grid().sync();"};
    case Kind::invalid_launch:
      return {"A kernel did not run, because its shape, registers or shared memory are beyond the limits.",
              "A block has at most 1,024 threads, and a grid's y and z at most 65,535. Skip the launch when "
              "there is no work.",
              "- mark<<<dim3(1, rows), 32>>>(data);\n+ mark<<<rows, 32>>>(data);"};
    case Kind::api_error:
      return {"A call of the CUDA runtime returned an error.", "Check what each call returns.",
              "- cudaSetDevice(index);\n+ WC_CUDA(cudaSetDevice(index));"};
    case Kind::trap:
      return {"A kernel executed a trap, which ends the context. Libraries do so when a precondition fails.",
              "Read the line and its callers for the condition. A check that shows its values says more.",
              "- if (n > kMost) __trap();\n+ WC_ASSERT(n <= kMost);"};
    case Kind::mismatch:
      return {"An array differed from its reference.",
              "Mismatches along an edge point to indexing. Small ones all over point to the order of float "
              "operations, and call for a tolerance.",
              "- for (int k = 0; k < n / TILE; ++k)\n+ for (int k = 0; k < (n + TILE - 1) / TILE; ++k)"};
    case Kind::unsupported:
      return {"warpcheck could not do its job, so the run was not fully checked.",
              "The message names the cause. Most often the program has no PTX, or calls a closed library.",
              "- nvcc -gencode arch=compute_80,code=sm_80 app.cu\n+ nvcc -arch=sm_80 app.cu"};
    case Kind::stack_overflow:
      return {"Calls in a kernel nested more deeply than any GPU's stack allows.",
              "Make sure that recursion reaches its base case.",
              "- if (n == 0) return 1;\n+ if (n <= 0) return 1;"};
    case Kind::non_finite:
      return {"An instruction made a NaN or an infinity from finite operands.",
              "Keep the operands in range: guard divisors, and subtract the maximum before an exponential.",
              "- sum += expf(x);\n+ sum += expf(x - largest);"};
    case Kind::division_by_zero:
      return {
          "An integer was divided by zero, and the quotient or remainder was used or stored. A GPU does not "
          "trap, and gives an unspecified value.",
          "Test the divisor first. Empty rows and segments are the usual cause.",
          "- means[row] = sum / count;\n+ means[row] = count != 0 ? sum / count : 0;"};
  }
  return {};
}

}  // namespace warpcheck::report
