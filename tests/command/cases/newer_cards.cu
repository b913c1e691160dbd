// Forms that only sm_100 and later have. No such GPU was at hand, so the right values come from the ISA's
// definitions, and for the small floats from the host code of CUDA's own headers.
// nvcc: -gencode arch=compute_100a,code=compute_100a
// builds: optimised
#include <cmath>
#include <cstring>

#include <cuda_fp4.h>

#include "case.cuh"

__device__ void reverse_eight(const float* in, float* out) {
  float v[8];
  asm("ld.global.nc.L2::evict_first.v8.f32 {%0, %1, %2, %3, %4, %5, %6, %7}, [%8];"
      : "=f"(v[0]), "=f"(v[1]), "=f"(v[2]), "=f"(v[3]), "=f"(v[4]), "=f"(v[5]), "=f"(v[6]), "=f"(v[7])
      : "l"(in));
  asm("st.global.v8.f32 [%8], {%7, %6, %5, %4, %3, %2, %1, %0};" ::"f"(v[0]), "f"(v[1]), "f"(v[2]), "f"(v[3]),
      "f"(v[4]), "f"(v[5]), "f"(v[6]), "f"(v[7]), "l"(out)
      : "memory");
}

__global__ void reverse(const float* in, float* out, int offset) {
  // expect: misaligned "32 bytes"
  reverse_eight(in + offset, out);
}
CASE(eight_words) {
  auto* out = allocate<float>(8);
  reverse<<<1, 1>>>(upload<float>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}), out, fixed ? 0 : 4);
  return download(out, 8) == std::vector<float>{7, 6, 5, 4, 3, 2, 1, 0};
}

__device__ uint64_t pair_of(float low, float high) {
  return uint64_t{__float_as_uint(high)} << 32 | __float_as_uint(low);
}

__global__ void compute(float* out, float one, float tiny) {
  uint64_t pairs[3];
  asm("fma.rn.f32x2 %0, %1, %2, %3;"
      : "=l"(pairs[0])
      : "l"(pair_of(2 * one, 3 * one)), "l"(pair_of(5, 7)), "l"(pair_of(one, -one)));
  asm("add.rp.f32x2 %0, %1, %2;" : "=l"(pairs[1]) : "l"(pair_of(one, -one)), "l"(pair_of(tiny, tiny)));
  asm("mul.rz.f32x2 %0, %1, %2;" : "=l"(pairs[2]) : "l"(pair_of(3 * one, one)), "l"(pair_of(-2, tiny)));
  float results[12];
  memcpy(results, pairs, sizeof pairs);
  const uint16_t three = 0x4200;  // As a half. As a bfloat16 it is 32.
  asm("sub.f32.f16 %0, %1, %2;" : "=f"(results[6]) : "h"(three), "f"(one));
  asm("fma.rn.f32.bf16 %0, %1, %1, %2;" : "=f"(results[7]) : "h"(three), "f"(one));
  asm("max.f32 %0, %1, %2, %3;" : "=f"(results[8]) : "f"(-4 * one), "f"(NAN), "f"(2 * one));
  asm("max.abs.f32 %0, %1, %2, %3;" : "=f"(results[9]) : "f"(one), "f"(2 * one), "f"(-4 * one));
  const float own = threadIdx.x == 3 ? NAN : threadIdx.x - 20.0F;
  asm("redux.sync.min.f32 %0, %1, -1;" : "=f"(results[10]) : "f"(own));
  asm("redux.sync.max.abs.f32 %0, %1, -1;" : "=f"(results[11]) : "f"(own));
  if (threadIdx.x == 0) memcpy(out, results, sizeof results);
}
CASE(pairs_mixed_precision_and_extremes) {
  auto* out = allocate<float>(12);
  compute<<<1, 32>>>(out, 1, 0x1p-40F);
  return download(out, 12) ==
         std::vector<float>{11, 20, 1 + 0x1p-23F, -1 + 0x1p-24F, -6, 0x1p-40F, 2, 1025, 2, 4, -20, 20};
}

constexpr int kConversions = 12;

// On the device, each of these is one of the instructions.
__host__ __device__ void convert(uint32_t index, uint32_t* out) {
  const auto bits_of = [](auto pair) { return uint32_t{pair.x} | uint32_t{pair.y} << 16; };
  // Every sign and exponent, with fractions that make ties.
  const uint32_t words[2] = {index << 19, index << 19 ^ 0x80000001};
  float2 pair;
  std::memcpy(&pair, words, sizeof pair);
  *out++ = __nv_cvt_float2_to_fp4x2(pair, __NV_E2M1, cudaRoundNearest);
  *out++ = bits_of(__nv_cvt_fp4x2_to_halfraw2(index, __NV_E2M1));
  for (const auto format : {__NV_E2M3, __NV_E3M2}) {
    *out++ = __nv_cvt_float2_to_fp6x2(pair, format, cudaRoundNearest);
    *out++ = bits_of(__nv_cvt_fp6x2_to_halfraw2((index & 63) | (index >> 6 & 63) << 8, format));
  }
  for (const auto rounding : {cudaRoundZero, cudaRoundPosInf}) {
    for (const auto saturation : {__NV_NOSAT, __NV_SATFINITE})
      *out++ = __nv_cvt_float2_to_e8m0x2(pair, saturation, rounding);
  }
  __nv_bfloat162_raw halves;
  halves.x = index << 3;
  halves.y = index;
  *out++ = __nv_cvt_bfloat162raw_to_e8m0x2(halves, __NV_SATFINITE, cudaRoundPosInf);
  *out = bits_of(__nv_cvt_e8m0x2_to_bf162raw(index));
}

__global__ void convert_all(uint32_t* out) {
  const uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
  convert(index, out + size_t{index} * kConversions);
}
CASE(small_floats) {
  constexpr size_t kCount = 1 << 13;
  std::vector<uint32_t> expected(kCount * kConversions);
  for (size_t index = 0; index < kCount; ++index) convert(index, &expected[index * kConversions]);
  auto* out = allocate<uint32_t>(expected.size());
  convert_all<<<kCount / 256, 256>>>(out);
  return download(out, expected.size()) == expected;
}
