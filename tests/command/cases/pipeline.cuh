// The instructions of a Hopper pipeline, for cases that are built for sm_90 or later.
#pragma once

#include <cuda.h>

#include "case.cuh"

__device__ inline uint32_t shared_address(const void* object) { return __cvta_generic_to_shared(object); }

__device__ inline uint32_t in_block(const void* object, uint32_t rank) {
  uint32_t address = shared_address(object);
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
  return address;
}

__device__ inline void fence_proxy() { asm volatile("fence.proxy.async;" ::: "memory"); }
__device__ inline void cluster_sync() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

struct Mbarrier {
  __device__ void init(uint32_t count) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(count) : "memory");
  }
  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  __device__ void arrive_in(uint32_t rank) {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(this, rank)) : "memory");
  }
  __device__ void arrive_expecting(uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }
  __device__ void wait(uint32_t parity) {
    asm volatile(
        "{.reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again;}" ::"r"(
            shared_address(this)),
        "r"(parity)
        : "memory");
  }

  uint64_t state;
};

// The first thread sets up a barrier for the whole block.
__device__ inline void set_up(Mbarrier& barrier, uint32_t count) {
  if (threadIdx.x == 0) barrier.init(count);
  __syncthreads();
}

__device__ inline void copy_in(void* tile, const void* source, uint32_t bytes, Mbarrier& barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
          shared_address(tile)),
      "l"(source), "r"(bytes), "r"(shared_address(&barrier))
      : "memory");
}
