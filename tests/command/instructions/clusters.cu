// Clusters: their launches and special registers, and every way of reaching another block's shared memory.
#include "digest.cuh"

constexpr int kWords = 32;  // For each block.

__device__ uint32_t* results_of_block(uint8_t* out) {
  return reinterpret_cast<uint32_t*>(out) +
         ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * kWords;
}

__global__ void registers(uint8_t* out) {
  uint32_t* next = results_of_block(out);
#define READ(NAME) asm("mov.u32 %0, %%" NAME ";" : "=r"(*next++));
#define READ_AXES(NAME) READ(NAME ".x") READ(NAME ".y") READ(NAME ".z")
  // clang-format off
  READ_AXES("clusterid") READ_AXES("nclusterid") READ_AXES("cluster_ctaid") READ_AXES("cluster_nctaid")
  READ("cluster_ctarank") READ("cluster_nctarank")
  asm("{.reg .pred p; mov.pred p, %%is_explicit_cluster; selp.u32 %0, 1, 0, p;}" : "=r"(*next));
  // clang-format on
}

__global__ void __cluster_dims__(2, 1, 1) in_pairs(uint8_t* out) { *results_of_block(out) = 1; }

__device__ void synchronize() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

__device__ uint32_t in_block(const void* object, uint32_t rank) {
  uint32_t address = __cvta_generic_to_shared(object);
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
  return address;
}

// Each of four blocks sends to the next.
__global__ void exchange(uint8_t* out, const uint8_t* in) {
  __shared__ alignas(16) uint32_t inbox[kWords];
  __shared__ alignas(16) uint32_t outbox[4];
  __shared__ uint64_t state;
  const uint32_t rank = blockIdx.x % 4;
  const uint32_t next = (rank + 1) % 4;
  const auto* numbers = reinterpret_cast<const uint32_t*>(in) + blockIdx.x * kWords;
  for (int word = 0; word < kWords; ++word) inbox[word] = numbers[word];
  for (int word = 0; word < 4; ++word) outbox[word] = ~numbers[word];
  const uint32_t own = __cvta_generic_to_shared(&state);
  asm volatile(
      "mbarrier.init.shared.b64 [%0], 2; fence.mbarrier_init.release.cluster; fence.proxy.async;" ::"r"(own)
      : "memory");
  synchronize();

  uint32_t* generic = nullptr;
  asm("mapa.u64 %0, %1, %2;" : "=l"(generic) : "l"(inbox), "r"(next));
  generic[0] = atomicAdd(generic + 1, rank);
#define ASYNC ".shared::cluster.mbarrier::complete_tx::bytes"
#define RED(OP, AT) "red.async.relaxed.cluster" ASYNC "." OP " [%0+" #AT "], %2, [%1];"
  // clang-format off
  asm volatile("{.reg .b32 old; .reg .b64 wide; mov.b64 wide, {%2, %3};"
               "ld.shared::cluster.u32 old, [%0+8]; st.shared::cluster.u32 [%0+8], %2;"
               "atom.relaxed.cluster.shared::cluster.max.u32 old, [%0+12], old;"
               "red.shared::cluster.xor.b32 [%0+12], old;"
               "st.async" ASYNC ".v4.b32 [%0+16], {%2, %3, %3, %2}, [%1];"
               "st.async" ASYNC ".b64 [%0+32], wide, [%1];"
               "red.async.relaxed.cluster" ASYNC ".add.u64 [%0+40], wide, [%1];"
               RED("add.s32", 48) RED("min.s32", 52) RED("max.u32", 56) RED("inc.u32", 60) RED("dec.u32", 64)
               RED("and.b32", 68) RED("or.b32", 72) RED("xor.b32", 76)
               "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0+80], [%4], 16, [%1];"
               "mbarrier.arrive.expect_tx.release.cluster.shared::cluster.b64 _, [%1], 80;}"
               ::"r"(in_block(inbox, next)), "r"(in_block(&state, next)), "r"(numbers[30]), "r"(numbers[31]),
               "r"(static_cast<uint32_t>(__cvta_generic_to_shared(outbox))) : "memory");
  // clang-format on
  constexpr uint16_t kReceivers = 0b1101;
  if (rank == 1) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
        " [%0+96], [%1], 16, [%2], %3;" ::"r"(static_cast<uint32_t>(__cvta_generic_to_shared(inbox))),
        "l"(in), "r"(own), "h"(kReceivers)
        : "memory");
  }
  asm volatile(
      "{.reg .pred p; mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
      "again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%0], 0; @!p bra again;}" ::"r"(own),
      "r"((kReceivers >> rank & 1) * 16)
      : "memory");
  synchronize();

  uint32_t* results = results_of_block(out);
  for (int word = 0; word < 28; ++word) results[word] = inbox[word];
  asm("getctarank.u64 %0, %1;" : "=r"(results[28]) : "l"(generic));
  asm("getctarank.shared::cluster.u32 %0, %1;" : "=r"(results[29]) : "r"(own));
  results[30] = __isShared(generic) + 2 * __isClusterShared(generic) + 4 * __isClusterShared(numbers);
}

template <class... Arguments>
void run(const char* name, void (*kernel)(uint8_t*, Arguments...), dim3 grid, dim3 cluster,
         Arguments... arguments) {
  const size_t size = size_t{grid.x} * grid.y * grid.z * kWords * 4;
  uint8_t* out = upload(Bytes(size));
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
  const cudaLaunchConfig_t config{grid, 1, 0, nullptr, &attribute, cluster.y != 0 ? 1U : 0U};
  int largest = -1;
  const cudaError_t query = cudaOccupancyMaxPotentialClusterSize(&largest, kernel, &config);
  int clusters = 0;
  const cudaError_t count = cudaOccupancyMaxActiveClusters(&clusters, kernel, &config);
  std::printf("%s: largest %d (%d), some fit %d (%d), ", name, largest, query, clusters > 0, count);
  std::printf("%s, ", cudaGetErrorName(cudaLaunchKernelEx(&config, kernel, out, arguments...)));
  cudaGetLastError();
  show("results", out, size);
}

void set(const char* name, cudaFuncAttribute attribute, int value) {
  std::printf("%s = %d: %s\n", name, value,
              cudaGetErrorName(cudaFuncSetAttribute(registers, attribute, value)));
}

int main(int argc, char** /*argv*/) {
  prints_every_byte = argc > 1;
  const dim3 none(0, 0, 0);
  run("no cluster", registers, {2, 2, 2}, none);
  run("one block", registers, {2, 2, 2}, 1);
  run("a row", registers, 6, 3);
  run("a cube", registers, {4, 6, 4}, {2, 2, 2});
  run("a column", registers, {3, 8, 1}, {1, 4, 1});
  run("uneven", registers, 5, 2);
  run("no width", registers, 4, {0, 1, 1});
  run("sixteen", registers, 16, 16);
  run("compiled", in_pairs, 4, none);
  run("compiled and given", in_pairs, 4, 2);
  run("compiled and contradicted", in_pairs, 4, 4);
  run("compiled and uneven", in_pairs, 3, none);
  run("exchange", exchange, 8, 4, static_cast<const uint8_t*>(upload(noise(size_t{8} * kWords * 4))));
  set("non-portable", cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  run("sixteen allowed", registers, 16, 16);
  run("seventeen", registers, 17, 17);
  set("must be set", cudaFuncAttributeClusterDimMustBeSet, 1);
  run("not set", registers, 4, none);
  set("width", cudaFuncAttributeRequiredClusterWidth, 2);
  run("width alone", registers, 4, none);
  set("height", cudaFuncAttributeRequiredClusterHeight, 1);
  set("depth", cudaFuncAttributeRequiredClusterDepth, 1);
  run("required", registers, 4, none);
  run("required and contradicted", registers, 4, 4);
  std::printf("compiled width = 4: %s\n",
              cudaGetErrorName(cudaFuncSetAttribute(in_pairs, cudaFuncAttributeRequiredClusterWidth, 4)));
  for (const auto kernel : {registers, in_pairs}) {
    cudaFuncAttributes is{};
    cudaFuncGetAttributes(&is, kernel);
    std::printf("attributes: %d %d %d %d %d\n", is.clusterDimMustBeSet, is.requiredClusterWidth,
                is.requiredClusterHeight, is.requiredClusterDepth, is.nonPortableClusterSizeAllowed);
  }
}
