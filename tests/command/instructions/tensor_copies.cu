// Tensor maps, and the copies and reductions that use them or move plain bytes in bulk.
#include <array>

#include <cuda.h>

#include "digest.cuh"

constexpr uint32_t kTile = 4096;
constexpr uint32_t kTensor = 8192;

enum Kind : uint8_t { load, store, gather, scatter, reduce, reduce_bytes, reduce_shared, rebuild };

struct Request {
  Kind kind = load;
  int variant = 0;  // The rank, or the number of a reduction.
  int at[5] = {};
  uint16_t offsets[3] = {};
  uint32_t bytes = 0;
  uint32_t tile_offset = 0;
};

struct Layout {
  CUtensorMapDataType type = CU_TENSOR_MAP_DATA_TYPE_UINT16;
  uint32_t rank = 2;
  uint64_t offset = 0;
  std::array<cuuint64_t, 6> extents{40, 5, 4, 2, 2, 1};
  std::array<cuuint64_t, 5> strides{96, 480, 1920, 3840, 7680};
  std::array<uint32_t, 6> box{16, 3, 2, 2, 2, 1};
  std::array<uint32_t, 6> steps{1, 1, 1, 1, 1, 1};
  int interleave = 0;
  int swizzle = 0;
  int promotion = 0;
  int fill = 0;
  bool is_im2col = false;
  std::array<int, 3> lower{};
  std::array<int, 3> upper{};
  uint32_t pixels = 24;
};

#define OPERANDS                                                                                             \
  ::"r"(tile), "l"(map), "r"(barrier), "r"(r.at[0]), "r"(r.at[1]), "r"(r.at[2]), "r"(r.at[3]), "r"(r.at[4]), \
      "h"(r.offsets[0]), "h"(r.offsets[1]), "h"(r.offsets[2]), "l"(tensor), "r"(r.bytes) : "memory"
#define AT1 "[%1, {%3}]"
#define AT2 "[%1, {%3, %4}]"
#define AT3 "[%1, {%3, %4, %5}]"
#define AT4 "[%1, {%3, %4, %5, %6}]"
#define AT5 "[%1, {%3, %4, %5, %6, %7}]"
#define WHEN(KIND, VARIANT, TEXT) \
  if (r.kind == (KIND) && r.variant == (VARIANT)) asm volatile(TEXT ";" OPERANDS);
#define LOAD(N, MODE)                                                                                     \
  "cp.async.bulk.tensor." #N "d.shared::cluster.global" MODE ".mbarrier::complete_tx::bytes [%0], " AT##N \
      ", [%2]"
#define STORE(N, MODE) "cp.async.bulk.tensor." #N "d.global.shared::cta" MODE ".bulk_group " AT##N ", [%0]"
#define TILED(N) WHEN(load, N, LOAD(N, ".tile")) WHEN(store, N, STORE(N, ""))
#define IM2COL(N, OFFSETS) \
  WHEN(gather, N, LOAD(N, ".im2col") ", " OFFSETS) WHEN(scatter, N, STORE(N, ".im2col_no_offs"))
#define REDUCE(I, OP) \
  WHEN(reduce, I, "cp.reduce.async.bulk.tensor.2d.global.shared::cta." OP ".tile.bulk_group " AT2 ", [%0]")
#define BYTES(I, OP) \
  WHEN(reduce_bytes, I, "cp.reduce.async.bulk.global.shared::cta.bulk_group." OP " [%11], [%0], %12")
#define SHARED(I, OP)                                                                      \
  WHEN(reduce_shared, I,                                                                   \
       "cp.reduce.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes." OP \
       " [%0+2048], [%0], %12, [%2]")
constexpr int kByteReductions = 27;
constexpr int kSharedReductions = 12;

__device__ void start(const Request& r, const void* map, uint32_t tile, uint32_t barrier, const void* tensor){
    // clang-format off
  TILED(1) TILED(2) TILED(3) TILED(4) TILED(5)
  IM2COL(3, "{%8}") IM2COL(4, "{%8, %9}") IM2COL(5, "{%8, %9, %10}")
  WHEN(rebuild, 2, LOAD(2, ""))
  REDUCE(0, "add") REDUCE(1, "min") REDUCE(2, "max") REDUCE(3, "inc") REDUCE(4, "dec") REDUCE(5, "and")
  REDUCE(6, "or") REDUCE(7, "xor")
  BYTES(0, "add.u32") BYTES(1, "add.s32") BYTES(2, "add.u64") BYTES(3, "add.f32") BYTES(4, "add.f64")
  BYTES(5, "add.noftz.f16") BYTES(6, "add.noftz.bf16") BYTES(7, "min.u32") BYTES(8, "min.s32")
  BYTES(9, "min.u64") BYTES(10, "min.s64") BYTES(11, "min.f16") BYTES(12, "min.bf16") BYTES(13, "max.u32")
  BYTES(14, "max.s32") BYTES(15, "max.u64") BYTES(16, "max.s64") BYTES(17, "max.f16") BYTES(18, "max.bf16")
  BYTES(19, "inc.u32") BYTES(20, "dec.u32") BYTES(21, "and.b32") BYTES(22, "and.b64") BYTES(23, "or.b32")
  BYTES(24, "or.b64") BYTES(25, "xor.b32") BYTES(26, "xor.b64")
  SHARED(0, "add.u32") SHARED(1, "add.s32") SHARED(2, "add.u64") SHARED(3, "min.u32") SHARED(4, "min.s32")
  SHARED(5, "max.u32") SHARED(6, "max.s32") SHARED(7, "inc.u32") SHARED(8, "dec.u32") SHARED(9, "and.b32")
  SHARED(10, "or.b32") SHARED(11, "xor.b32")
    // clang-format on
}

// Builds a map in `draft` from nothing, and publishes it as `map`. The whole warp calls this.
__device__ void build_map(uint32_t* draft, void* map, const void* tensor, const Request& r) {
  const uint32_t address = __cvta_generic_to_shared(draft);
  draft[threadIdx.x] = 0;
  __syncwarp();
#define REPLACE(FIELD, TYPE, VALUE) \
  "tensormap.replace.tile." FIELD ".shared::cta.b1024." TYPE " [%0], " VALUE ";"
  if (threadIdx.x == 0) {
    // clang-format off
    asm volatile(REPLACE("global_address", "b64", "%1") REPLACE("rank", "b32", "1")
                 REPLACE("box_dim", "b32", "0, 16") REPLACE("box_dim", "b32", "1, 8")
                 REPLACE("global_dim", "b32", "0, 20") REPLACE("global_dim", "b32", "1, 6")
                 REPLACE("global_stride", "b64", "0, 112") REPLACE("element_stride", "b32", "0, 1")
                 REPLACE("element_stride", "b32", "1, 1") REPLACE("elemtype", "b32", "7")
                 REPLACE("interleave_layout", "b32", "0") REPLACE("swizzle_mode", "b32", "2")
                 REPLACE("fill_mode", "b32", "1")::"r"(address), "l"(tensor) : "memory");
    // clang-format on
    if (r.offsets[0] == 1) asm volatile(REPLACE("elemtype", "b32", "11")::"r"(address) : "memory");
  }
  __syncwarp();
  asm volatile(
      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], "
      "128;"
      "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map),
      "r"(address)
      : "memory");
}

// The byte after the tile says whether the copy sent as many bytes as the request expects.
__global__ void __cluster_dims__(1, 1, 1) transfer(const __grid_constant__ CUtensorMap map, Request r,
                                                   uint8_t* contents, uint8_t* tensor, void* spare_map) {
  __shared__ alignas(1024) uint8_t tile[kTile];
  __shared__ alignas(128) uint32_t draft[32];
  __shared__ uint64_t state;
  const uint32_t barrier = __cvta_generic_to_shared(&state);
  for (uint32_t at = threadIdx.x; at < kTile; at += 32) tile[at] = contents[at];
  if (r.kind == rebuild) build_map(draft, spare_map, tensor, r);
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier) : "memory");
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncwarp();
  if (threadIdx.x == 0) {
    const bool signals = r.kind == load || r.kind == gather || r.kind >= reduce_shared;
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier),
                 "r"(signals ? r.bytes : 0));
    start(r, r.kind == rebuild ? spare_map : &map, __cvta_generic_to_shared(tile) + r.tile_offset, barrier,
          tensor);
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
    uint32_t is_done = 0;
    for (int turn = 0; turn < 10000 && is_done == 0; ++turn) {
      asm volatile("{.reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
                   : "=r"(is_done)
                   : "r"(barrier)
                   : "memory");
    }
    contents[kTile] = is_done;
  }
  __syncwarp();
  for (uint32_t at = threadIdx.x; at < kTile; at += 32) contents[at] = tile[at];
}

template <class Function>
Function* driver_call(const char* name) {
  void* function = nullptr;
  cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
  return reinterpret_cast<Function*>(function);
}
#define DRIVER(name) driver_call<decltype(name)>(#name)

CUresult encode(CUtensorMap* map, const Layout& l, uint8_t* tensor) {
  const auto interleave = static_cast<CUtensorMapInterleave>(l.interleave);
  const auto swizzle = static_cast<CUtensorMapSwizzle>(l.swizzle);
  const auto promotion = static_cast<CUtensorMapL2promotion>(l.promotion);
  const auto fill = static_cast<CUtensorMapFloatOOBfill>(l.fill);
  if (l.is_im2col) {
    return DRIVER(cuTensorMapEncodeIm2col)(map, l.type, l.rank, tensor + l.offset, l.extents.data(),
                                           l.strides.data(), l.lower.data(), l.upper.data(), l.box[0],
                                           l.pixels, l.steps.data(), interleave, swizzle, promotion, fill);
  }
  return DRIVER(cuTensorMapEncodeTiled)(map, l.type, l.rank, tensor + l.offset, l.extents.data(),
                                        l.strides.data(), l.box.data(), l.steps.data(), interleave, swizzle,
                                        promotion, fill);
}

uint32_t size_of(CUtensorMapDataType type) {
  return std::array{1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4}.at(type);
}

// Every fourth word of eight bytes is tiny as a float of any size, and every eighth is infinite or a NaN.
Bytes numbers(size_t size) {
  Bytes bytes = noise(size);
  for (size_t at = 0; at < size; at += 32) {
    for (const size_t top : {1, 3, 7}) bytes[at + top] &= 0x80;
    if (at % 64 == 0) bytes[at + 11] |= 0x7F;
    bytes[at + 16] = 0;  // Makes ties for tf32.
    bytes[at + 17] &= 0xF0;
  }
  return bytes;
}

void run(const std::string& name, const Layout& l, Request r) {
  static const Bytes kTensorBytes = numbers(kTensor);
  static const Bytes kTileBytes = numbers(kTile + 32);
  uint8_t* tensor = upload(kTensorBytes);
  uint8_t* contents = upload(kTileBytes);
  uint8_t* spare_map = upload(Bytes(sizeof(CUtensorMap)));
  if (r.bytes == 0) {
    r.bytes = size_of(l.type) * (l.is_im2col ? l.pixels : 1);
    for (uint32_t axis = 0; axis < (l.is_im2col ? 1 : l.rank); ++axis)
      r.bytes *= axis == 0 ? l.box[0] : (l.box[axis] + l.steps[axis] - 1) / l.steps[axis];
  }
  CUtensorMap map;
  if (encode(&map, l, spare_map) != CUDA_SUCCESS ||
      DRIVER(cuTensorMapReplaceAddress)(&map, tensor + l.offset) != CUDA_SUCCESS) {
    std::printf("%s: not encoded\n", name.c_str());
    return;
  }
  transfer<<<1, 32>>>(map, r, contents, tensor, spare_map);
  const bool writes_tensor = r.kind == store || (r.kind >= scatter && r.kind <= reduce_bytes);
  show(name, writes_tensor ? tensor : contents, writes_tensor ? kTensor : kTile + 1);
}

std::string named(const char* name, int first, int second = 0) {
  return std::string(name) + ' ' + std::to_string(first) + ' ' + std::to_string(second);
}

void show_tiles() {
  for (int rank = 1; rank <= 5; ++rank) {
    Layout l;
    l.rank = rank;
    run(named("load inside", rank), l, {load, rank, {8, 1, 1, 0, 0}});
    run(named("load before", rank), l, {load, rank, {-8, -1, -1, -1, -1}});
    run(named("load after", rank), l, {load, rank, {32, 3, 3, 1, 1}});
    run(named("store inside", rank), l, {store, rank, {8, 1, 1, 0, 0}});
    run(named("store after", rank), l, {store, rank, {32, 3, 3, 1, 1}});
    l.extents[0] = 35;
    run(named("load ragged", rank), l, {load, rank, {24, 0, 0, 0, 0}});
    run(named("store ragged", rank), l, {store, rank, {24, 0, 0, 0, 0}});
    l = {};
    l.rank = rank;
    l.box = {16, 5, 3, 2, 2};
    l.steps = {1, 2, 3, 2, 1};
    run(named("load in steps", rank), l, {load, rank, {0, 1, 0, 1, 0}});
    run(named("store in steps", rank), l, {store, rank, {0, 1, 0, 1, 0}});
    l.steps[0] = 2;
    run(named("load in steps along a row", rank), l, {load, rank, {0, 1, 0, 1, 0}});
  }
  for (int swizzle = 1; swizzle <= 3; ++swizzle) {
    for (int width = 8; width <= 8 << swizzle; width += width < 32 ? 8 : width) {
      Layout l;
      l.extents = {64, 20};
      l.strides = {144};
      l.box = {static_cast<uint32_t>(width), 19};
      l.swizzle = swizzle;
      run(named("load swizzled", swizzle, width), l, {load, 2, {0, 3}});
      run(named("store swizzled", swizzle, width), l, {store, 2, {0, 3}});
      run(named("load swizzled further on", swizzle, width), l, {load, 2, {0, 3}, {}, 0, 384});
    }
  }
}

void show_types() {
  for (int type = 0; type <= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ; ++type) {
    Layout l;
    l.type = static_cast<CUtensorMapDataType>(type);
    l.extents = {240 / size_of(l.type), 12};
    l.strides = {256};
    l.box = {256 / size_of(l.type), 8};
    run(named("load type", type), l, {load, 2});
    run(named("store type", type), l, {store, 2});
    // A bit for each reduction that the type has.
    const int reductions =
        std::array{0, 0, 0xFF, 0x07, 0xE7, 0x06, 0x07, 0x01, 0x01, 0x07, 0x01, 0x01, 0x01}.at(type);
    for (int reduction = 0; reduction < 8; ++reduction) {
      if ((reductions >> reduction & 1) != 0)
        run(named("reduce type", type, reduction), l, {reduce, reduction, {0, 6}});
    }
    l.fill = 1;
    run(named("load type with NaNs", type), l, {load, 2});
  }
  for (int index = 0; index < kByteReductions; ++index)
    run(named("reduce bytes", index), {}, {reduce_bytes, index, {}, {}, 2048});
  for (int index = 0; index < kSharedReductions; ++index)
    run(named("reduce shared", index), {}, {reduce_shared, index, {}, {}, 2048});
  for (const uint16_t is_tf32 : {0, 1})
    run(named("rebuilt", is_tf32), {}, {rebuild, 2, {8, 0}, {is_tf32}, 512});
}

void show_im2col() {
  for (int rank = 3; rank <= 5; ++rank) {
    Layout l;
    l.is_im2col = true;
    l.rank = rank;
    run(named("gather", rank), l, {gather, rank, {8, 2, 1, 0, 0}});
    run(named("scatter", rank), l, {scatter, rank, {8, 2, 1, 0, 0}});
    l.lower = {-1, -2, 0};
    l.upper = {-2, 0, 1};
    run(named("gather padded", rank), l, {gather, rank, {32, -1, 0, 0, 0}, {2, 1, 0}});
    l.steps = {1, 2, 3, 1, 1};
    l.swizzle = 1;
    run(named("gather in steps", rank), l, {gather, rank, {0, 0, 1, 0, 0}, {1, 0, 1}});
  }
}

void show_validation() {
  uint8_t* tensor = upload(Bytes(kTensor));
#define TRY(...)                                                                  \
  for (const bool is_im2col : {false, true}) {                                    \
    Layout l;                                                                     \
    l.rank = 4;                                                                   \
    l.is_im2col = is_im2col;                                                      \
    __VA_ARGS__;                                                                  \
    CUtensorMap map;                                                              \
    std::printf("%d %s: %d\n", is_im2col, #__VA_ARGS__, encode(&map, l, tensor)); \
  }
  // clang-format off
  TRY() TRY(l.rank = 0) TRY(l.rank = 2) TRY(l.rank = 6) TRY(l.offset = 8) TRY(l.offset = 16)
  TRY(l.offset = -reinterpret_cast<uint64_t>(tensor)) TRY(l.offset = uint64_t{1} << 57)
  TRY(l.type = CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B) TRY(l.extents[1] = 0)
  TRY(l.extents[3] = uint64_t{1} << 32) TRY(l.extents[3] = (uint64_t{1} << 32) + 1) TRY(l.extents[0] = 400)
  TRY(l.strides[0] = 88) TRY(l.strides[1] = 0) TRY(l.strides[1] = 16) TRY(l.strides[2] = uint64_t{1} << 40)
  TRY(l.strides[3] = 1) TRY(l.box[0] = 0) TRY(l.box[0] = 4) TRY(l.box[0] = 256) TRY(l.box[0] = 264)
  TRY(l.box[1] = 0) TRY(l.box[1] = 257) TRY(l.box = {256, 228, 2, 1}) TRY(l.box = {256, 229, 2, 1})
  TRY(l.box = {256, 256, 256, 1}) TRY(l.box = {256, 256, 2, 1}; l.steps[1] = 2)
  TRY(l.steps[0] = 0) TRY(l.steps[0] = 3) TRY(l.steps[0] = 9) TRY(l.steps[1] = 0) TRY(l.steps[1] = 8)
  TRY(l.steps[1] = 9) TRY(l.interleave = 1) TRY(l.interleave = 1; l.rank = 2) TRY(l.interleave = 1; l.box[0] = 4)
  TRY(l.interleave = 2) TRY(l.interleave = 2; l.swizzle = 1) TRY(l.interleave = 2; l.swizzle = 1; l.offset = 16)
  TRY(l.interleave = 2; l.swizzle = 1; l.strides[0] = 80) TRY(l.interleave = 3)
  TRY(l.swizzle = 1; l.box[0] = 24) TRY(l.swizzle = 2; l.box[0] = 40) TRY(l.swizzle = 3; l.box[0] = 72)
  TRY(l.swizzle = 1; l.box[0] = 24; l.interleave = 1) TRY(l.swizzle = 4) TRY(l.swizzle = 7)
  TRY(l.promotion = 3) TRY(l.promotion = 4) TRY(l.fill = 1) TRY(l.fill = 2; l.type = CU_TENSOR_MAP_DATA_TYPE_FLOAT16)
  TRY(l.pixels = 0) TRY(l.pixels = 1024) TRY(l.pixels = 1025) TRY(l.pixels = 1024; l.box[0] = 256)
  TRY(l.lower[0] = -128) TRY(l.lower[0] = -129) TRY(l.upper[1] = 127) TRY(l.upper[1] = 128)
  TRY(l.rank = 5; l.lower[2] = -17) TRY(l.rank = 3; l.upper[0] = 32767) TRY(l.rank = 3; l.upper[0] = 32768)
  TRY(l.lower[0] = 4) TRY(l.lower[0] = 5) TRY(l.upper[1] = -3) TRY(l.upper[1] = -4)
      // clang-format on
      CUtensorMap maps[2];
  auto* askew = reinterpret_cast<CUtensorMap*>(reinterpret_cast<char*>(maps) + 32);
  std::printf("no map: %d\n", encode(nullptr, {}, tensor));
  std::printf("misaligned map: %d\n", encode(askew, {}, tensor));
  encode(maps, {}, tensor);
  std::printf("misaligned new address: %d\n", DRIVER(cuTensorMapReplaceAddress)(maps, tensor + 8));
  std::printf("null new address: %d\n", DRIVER(cuTensorMapReplaceAddress)(maps, nullptr));
}

int main(int argc, char** /*argv*/) {
  prints_every_byte = argc > 1;
  show_validation();
  show_tiles();
  show_im2col();
  show_types();
}
