// nvcc: -gencode arch=compute_90a,code=compute_90a
// builds: optimised
#include "pipeline.cuh"

// A tile is 64 rows of 8 floats, and serves as A and, with its first 8 rows, as B.
constexpr int kGroup = 128;
constexpr int kTile = 64 * 8;
constexpr int kTileBytes = kTile * sizeof(float);

__device__ uint64_t descriptor_of(const float* tile) {
  return (shared_address(tile) & 0x3FFFF) >> 4 | uint64_t{8} << 16 | uint64_t{16} << 32;
}

struct Sums {
  __device__ void add(const float* tile) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%0, %1, %2, %3}, %4, %4, 1, 1, 1;"
                 : "+f"(of[0]), "+f"(of[1]), "+f"(of[2]), "+f"(of[3])
                 : "l"(descriptor_of(tile))
                 : "memory");
  }
  __device__ void add(float a, const float* tile) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%0, %1, %2, %3}, {%4, %4, %4, %4}, %5, 1, 1, 1;"
        : "+f"(of[0]), "+f"(of[1]), "+f"(of[2]), "+f"(of[3])
        : "r"(__float_as_uint(a)), "l"(descriptor_of(tile))
        : "memory");
  }

  float of[4] = {};
};

__device__ void fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ void commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int Spared = 0>
__device__ void wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Spared) : "memory");
}

__device__ void fill(float* tile, float value, int size = kTile) {
  for (int at = threadIdx.x; at < size; at += kGroup) tile[at] = value;
}

__device__ void publish() {
  fence_proxy();
  __syncthreads();
}

__device__ float square(const float* tile) {
  Sums sums;
  fence();
  sums.add(tile);
  commit();
  wait();
  return sums.of[0];
}

template <class Kernel, class... Arguments>
bool gives(float expected, Kernel kernel, int threads, Arguments... arguments) {
  auto* out = allocate<float>(kGroup);
  kernel<<<1, threads>>>(out, arguments...);
  return all_equal(out, kGroup, expected);
}

__global__ void early_result(float* out, bool fixed) {
  __shared__ alignas(128) float tile[kTile];
  fill(tile, 1);
  publish();
  Sums sums;
  fence();
  // related: wgmma issued
  sums.add(tile);
  commit();
  if (fixed) wait();
  // expect: data-race "an accumulator is read while a wgmma on it is in flight" "wgmma.wait_group"
  out[threadIdx.x] = sums.of[0];
  wait();
}
// advice: "run wgmma.commit_group, and a wgmma.wait_group that covers"
CASE(accumulator_read_in_flight) { return gives(8, early_result, kGroup, fixed); }

__global__ void uncommitted(float* out, bool fixed) {
  __shared__ alignas(128) float tile[kTile];
  fill(tile, 1);
  publish();
  Sums sums;
  fence();
  sums.add(tile);
  if (fixed) commit();
  wait();
  // expect: data-race "an accumulator is read"
  out[threadIdx.x] = sums.of[0];
}
CASE(wait_without_commit) { return gives(8, uncommitted, kGroup, fixed); }

__global__ void reload(float* out, const float* in, int turns, bool fixed) {
  __shared__ alignas(128) float tile[kTile];
  fill(tile, 1);
  publish();
  Sums sums;
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn) {
    // expect: data-race "a register is changed while a wgmma that uses it is in flight"
    const float a = in[turn];
    fence();
    sums.add(a, tile);
    commit();
    if (fixed) wait();
  }
  wait();
  out[threadIdx.x] = sums.of[0];
}
CASE(operand_register_changed_in_flight) { return gives(48, reload, kGroup, filled(3, 2.0F), 3, fixed); }

__global__ void rescale(float* out, bool fixed) {
  __shared__ alignas(128) float tile[kTile];
  fill(tile, 1);
  publish();
  Sums sums;
  fence();
  sums.add(tile);
  commit();
  wait();
  sums.of[0] *= 3;
  if (fixed) fence();
  // expect: data-race "no wgmma.fence"
  sums.add(tile);
  commit();
  wait();
  out[threadIdx.x] = sums.of[0];
}
// advice: "run wgmma.fence before the first wgmma, and after changing"
CASE(missing_wgmma_fence) { return gives(32, rescale, kGroup, fixed); }

__global__ void unfenced(float* out, bool fixed) {
  __shared__ alignas(128) float tile[kTile];
  // related: conflicting access
  fill(tile, 1);
  if (fixed) fence_proxy();
  __syncthreads();
  // expect: data-race "a wgmma reads" "no proxy fence" "fence.proxy.async"
  out[threadIdx.x] = square(tile);
}
CASE(missing_proxy_fence) { return gives(8, unfenced, kGroup, fixed); }

__global__ void unsynchronised(float* out, bool fixed) {
  __shared__ alignas(128) float tile[kTile];
  fill(tile, 1);
  fence_proxy();
  if (fixed) __syncthreads();
  // expect: data-race "asynchronous read of shared array `tile` races with another thread's write"
  out[threadIdx.x] = square(tile);
}
CASE(tile_read_with_no_barrier) { return gives(8, unsynchronised, kGroup, fixed); }

__global__ void overwrite(float* out, bool fixed) {
  __shared__ alignas(128) float tile[kTile];
  fill(tile, 1);
  publish();
  Sums sums;
  fence();
  // related: wgmma issued
  sums.add(tile);
  commit();
  if (fixed) wait();
  __syncthreads();
  // expect: data-race "while a wgmma may still be reading it"
  fill(tile, 2);
  wait();
  out[threadIdx.x] = sums.of[0];
}
// advice: "a stage may be refilled only once each consumer has run"
CASE(tile_written_in_flight) { return gives(8, overwrite, kGroup, fixed); }

template <int Size>
__global__ void short_tile(float* out) {
  __shared__ alignas(128) float before[kTile];
  __shared__ alignas(128) float tile[Size];
  fill(before, 1);
  fill(tile, 1, Size);
  publish();
  const float first = square(before);
  // expect: out-of-bounds "past the end of shared array `tile`"
  out[threadIdx.x] = first + square(tile);
}
CASE(descriptor_overruns_its_array) {
  return gives(16, fixed ? short_tile<kTile> : short_tile<kTile / 2>, kGroup);
}

__global__ void half_filled(float* out, int size) {
  __shared__ alignas(128) float tile[kTile];
  fill(tile, 1, size);
  publish();
  // expect: uninitialized
  if (square(tile) == 8) out[threadIdx.x] = 8;
}
CASE(uninitialised_rows) { return gives(8, half_filled, kGroup, fixed ? kTile : kTile / 2); }

__global__ void three_warps(float* out, bool fixed) {
  __shared__ alignas(128) float tile[kTile];
  fill(tile, 1);
  publish();
  // expect: deadlock "waiting for the rest of their warpgroup"
  if (fixed || threadIdx.x < 96) out[threadIdx.x] = square(tile);
}
CASE(incomplete_warpgroup) { return gives(8, three_warps, kGroup, fixed); }

__global__ void by_warp(float* out, bool fixed) {
  __shared__ alignas(128) float tiles[2 * kTile];
  fill(tiles, 1, 2 * kTile);
  publish();
  // expect: barrier-divergence "different wgmma instructions or descriptors"
  out[threadIdx.x] = square(tiles + (fixed ? 0 : threadIdx.x / 64 * kTile));
}
// advice: "all four warps must run the same wgmma, on the same tiles"
CASE(descriptors_differ_between_warps) { return gives(8, by_warp, kGroup, fixed); }

template <int Registers>
__global__ void __launch_bounds__(3 * kGroup, 1) specialise(float* out) {
  if (threadIdx.x >= 2 * kGroup) {
    // expect: deadlock "in setmaxnreg" "at most 65,536 registers"
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
  }
  __syncthreads();
  if (threadIdx.x < kGroup) out[threadIdx.x] = 1;
}
// advice: "the limits of a block's threads must add up to at most"
CASE(too_many_registers) { return gives(1, fixed ? specialise<232> : specialise<240>, 3 * kGroup); }

// The wait orders only what came before the product.
__global__ void read_after_wait(float* out, bool fixed) {
  __shared__ alignas(128) float tile[kTile];
  __shared__ float notes[kGroup];
  fill(tile, 1);
  publish();
  notes[threadIdx.x] = 1;
  const float sum = square(tile);
  if (!fixed) notes[threadIdx.x] = 2;
  // expect: data-race "no barrier between them"
  out[threadIdx.x] = sum + notes[threadIdx.x ^ 32];
}
CASE(product_orders_warpgroup) { return gives(9, read_after_wait, kGroup, fixed); }

// A producer warp fills two stages in turn for a warpgroup, of which one thread releases each.
constexpr int kTurns = 6;

struct Pipeline {
  __device__ void start(uint32_t releases = 1) {
    for (int stage = 0; stage < 2; ++stage) {
      set_up(full[stage], 1);
      set_up(empty[stage], releases);
    }
  }
  __device__ void await_room(int turn) { empty[turn % 2].wait(turn / 2 % 2 ^ 1); }
  __device__ void refill(int turn, const float* in, uint32_t expected = kTileBytes) {
    full[turn % 2].arrive_expecting(expected);
    for (const int half : {0, kTile / 2})
      copy_in(tiles[turn % 2] + half, in + turn * kTile + half, kTileBytes / 2, full[turn % 2]);
  }
  __device__ void produce(const float* in, uint32_t expected = kTileBytes, int turns = kTurns) {
    for (int turn = 0; turn < turns && threadIdx.x == kGroup; ++turn) {
      await_room(turn);
      refill(turn, in, expected);
    }
  }

  __device__ void await_tile(int turn) { full[turn % 2].wait(turn / 2 % 2); }
  __device__ void release(int turn) {
    if (threadIdx.x == 0) empty[turn % 2].arrive();
  }
  // One product stays in flight, so it is the stage before that can be released.
  __device__ void consume(float* out, int lag = 1, int turns = kTurns) {
    if (threadIdx.x >= kGroup) return;
    Sums sums;
    for (int turn = 0; turn < turns; ++turn) {
      await_tile(turn);
      fence();
      sums.add(tiles[turn % 2]);
      commit();
      wait<1>();
      if (turn >= lag) release(turn - lag);
    }
    wait();
    out[threadIdx.x] = sums.of[0];
  }

  alignas(128) float tiles[2][kTile];
  Mbarrier full[2];
  Mbarrier empty[2];
};

// Turn n has the value n, so the sum is 8 times that of the first squares.
template <class Kernel>
bool pipeline_gives(float expected, Kernel kernel, bool fixed) {
  std::vector<float> in(size_t{kTurns} * kTile);
  for (int turn = 0; turn < kTurns; ++turn) std::fill_n(&in[size_t{kTile} * turn], kTile, turn + 1);
  return gives(expected, kernel, kGroup + 32, upload(in), fixed);
}

__global__ void release_early(float* out, const float* in, bool fixed) {
  __shared__ Pipeline pipeline;
  pipeline.start();
  // expect: data-race "asynchronous write" "while a wgmma may still be reading it" "a stage may be refilled only once"
  pipeline.produce(in);
  // related: wgmma issued
  pipeline.consume(out, fixed ? 1 : 0);
}
CASE(stage_released_before_its_wgmma_ends) { return pipeline_gives(728, release_early, fixed); }

__global__ void refill_early(float* out, const float* in, bool fixed) {
  __shared__ Pipeline pipeline;
  pipeline.start();
  if (threadIdx.x == kGroup) pipeline.refill(0, in);
  pipeline.await_tile(0);
  if (threadIdx.x < kGroup) {
    if (!fixed) pipeline.release(0);
    out[threadIdx.x] = pipeline.tiles[0][threadIdx.x];
    asm volatile("bar.sync 1, 128;" ::: "memory");
    if (fixed) pipeline.release(0);
  } else if (threadIdx.x == kGroup) {
    pipeline.await_room(2);
    // expect: data-race "a stage is refilled before its consumers have released it"
    pipeline.refill(2, in);
    pipeline.await_tile(2);
  }
}
// advice: "have the producer wait for each consumer's arrival before"
CASE(stage_released_before_it_is_read) { return pipeline_gives(1, refill_early, fixed); }

// The first warp's wait ends the copy, but the others have no way to know that.
__global__ void one_warp_waits(float* out, const float* in, bool fixed) {
  __shared__ Pipeline pipeline;
  pipeline.start();
  // related: copy started
  if (threadIdx.x == kGroup) pipeline.refill(0, in);
  __syncthreads();
  if (fixed || threadIdx.x < 32) pipeline.await_tile(0);
  // expect: data-race "a wgmma's read" "before the asynchronous copy to it was awaited" "every thread"
  if (threadIdx.x < kGroup) out[threadIdx.x] = square(pipeline.tiles[0]);
}
CASE(stage_read_by_warps_that_did_not_wait) { return pipeline_gives(8, one_warp_waits, fixed); }

__global__ void expect_too_much(float* out, const float* in, bool fixed) {
  __shared__ Pipeline pipeline;
  pipeline.start();
  pipeline.produce(in, fixed ? kTileBytes : 2 * kTileBytes);
  // expect: deadlock "warps 0-3 of block (0,0,0) wait for phase 0" "expect_tx gave 4,096 bytes, and copies sent 2,048"
  pipeline.consume(out);
}
// advice: "the expect_tx counts of a phase must add up to the bytes"
CASE(too_many_bytes_expected) { return pipeline_gives(728, expect_too_much, fixed); }

__global__ void expect_too_little(float* out, const float* in, bool fixed) {
  __shared__ Pipeline pipeline;
  pipeline.start();
  pipeline.produce(in, fixed ? kTileBytes : kTileBytes / 2, 1);
  // expect: data-race "expect_tx gave 1,024 bytes, and copies sent 2,048"
  pipeline.consume(out, 1, 1);
}
CASE(too_few_bytes_expected) { return pipeline_gives(8, expect_too_little, fixed); }

__global__ void miscount(float* out, const float* in, bool fixed) {
  __shared__ Pipeline pipeline;
  pipeline.start(fixed ? 1 : 4);
  pipeline.produce(in);
  // expect: deadlock "warp 4 of block (0,0,0) waits for phase 0" "it lacks 3 of its 4 arrivals" "wait for phase 1"
  pipeline.consume(out);
}
CASE(too_few_arrivals) { return pipeline_gives(728, miscount, fixed); }

__global__ void overflow(float* out, float value) {
  __shared__ alignas(128) float tile[kTile];
  fill(tile, value);
  publish();
  // options: --nan-check
  // expect: non-finite "makes an infinity from finite operands" "scale the inputs down"
  out[threadIdx.x] = square(tile);
}
CASE(accumulator_overflows) { return gives(0x1p103F, overflow, kGroup, fixed ? 0x1p50F : 0x1p70F); }
