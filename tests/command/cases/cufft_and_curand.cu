// Faults in what cuFFT and cuRAND are given.
// nvcc: -lcufft -lcurand
// builds: optimised
#include <cufft.h>
#include <curand.h>

#include "case.cuh"

constexpr int kLength = 16;
constexpr int kHalf = kLength / 2 + 1;

cufftHandle plan_of(cufftType type, int batch = 1) {
  cufftHandle plan = 0;
  cufftPlan1d(&plan, kLength, type, batch);
  return plan;
}

bool starts_with(const float2* spectrum, float value) { return download(spectrum, 1)[0].x == value; }

CASE(short_spectrum) {
  float2* spectrum = allocate<float2>(fixed ? kHalf : kHalf - 1);
  // expect: out-of-bounds "cufftExecR2C writes argument `odata` up to 8 bytes past its end" "9 complex elements"
  cufftExecR2C(plan_of(CUFFT_R2C), filled(kLength, 1.F), spectrum);
  return starts_with(spectrum, kLength);
}

CASE(in_place_without_padding) {
  float* signal = filled(fixed ? 2 * kHalf : kLength, 1.F);
  auto* spectrum = reinterpret_cast<float2*>(signal);
  // expect: out-of-bounds "writes argument `odata`"
  cufftExecR2C(plan_of(CUFFT_R2C), signal, spectrum);
  return starts_with(spectrum, kLength);
}

CASE(padding_that_was_never_cleared) {
  float2* signal = allocate<float2>(kLength);
  cudaMemset(signal, 0, (fixed ? kLength : kLength - 1) * sizeof *signal);
  // expect: uninitialized "cufftExecC2C computes with uninitialised values in argument `idata`"
  cufftExecC2C(plan_of(CUFFT_C2C), signal, signal, CUFFT_FORWARD);
  return starts_with(signal, 0);
}

CASE(unused_entry_of_a_batch) {
  float2* signals = allocate<float2>(2 * kLength);
  cudaMemset(signals, 0, kLength * sizeof *signals);
  // expect: uninitialized "argument `idata` of cufftExecC2C" "reaches the host"
  cufftExecC2C(plan_of(CUFFT_C2C, 2), signals, signals, CUFFT_FORWARD);
  return starts_with(signals + (fixed ? 0 : kLength), 0);
}

CASE(spectrum_used_again) {
  cufftHandle plan = 0;
  cufftPlan2d(&plan, 2, kLength, CUFFT_C2R);
  float2* spectrum = filled(2 * kHalf, float2{});
  float* signal = allocate<float>(2 * kLength);
  cufftExecC2R(plan, spectrum, signal);
  if (fixed) cudaMemset(spectrum, 0, 2 * kHalf * sizeof *spectrum);
  // expect: uninitialized "in argument `idata`" "the overwritten input of cufftExecC2R"
  cufftExecC2R(plan, spectrum, signal);
  return all_equal(signal, 2 * kLength, 0.F);
}

CASE(entries_that_overlap) {
  cufftHandle plan = 0;
  int length = kLength;
  cufftPlanMany(&plan, 1, &length, &length, 1, kLength, &length, 1, fixed ? kHalf : kHalf - 1, CUFFT_R2C, 2);
  float2* spectra = allocate<float2>(2 * kHalf);
  // expect: aliasing "over the result of another entry of its batch"
  cufftExecR2C(plan, filled(2 * kLength, 1.F), spectra);
  return starts_with(spectra + kHalf, kLength);
}

CASE(plan_of_another_type) {
  float2* signal = filled(kLength, float2{1, 0});
  // expect: api-error "argument `plan` is for a transform from CUDA_R_32F to CUDA_C_32F"
  cufftExecC2C(plan_of(fixed ? CUFFT_C2C : CUFFT_R2C), signal, signal, CUFFT_FORWARD);
  return starts_with(signal, kLength);
}

curandGenerator_t new_generator() {
  curandGenerator_t generator{};
  curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
  return generator;
}

CASE(count_in_bytes) {
  float* numbers = allocate<float>(kLength);
  // expect: out-of-bounds "curandGenerateUniform writes argument `outputPtr` up to 192 bytes past its end"
  curandGenerateUniform(new_generator(), numbers, fixed ? kLength : kLength * sizeof *numbers);
  return download(numbers, kLength).back() > 0;
}

CASE(odd_count_of_normal_numbers) {
  float* numbers = allocate<float>(kLength);
  // expect: api-error "CURAND_STATUS_LENGTH_NOT_MULTIPLE"
  curandGenerateNormal(new_generator(), numbers, fixed ? kLength : kLength - 1, 100, 1);
  return download(numbers, 1)[0] > 90;
}

CASE(generator_and_plan_on_two_streams) {
  cudaStream_t stream{};
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  float* signal = allocate<float>(kLength);
  float2* spectrum = allocate<float2>(kHalf);
  const auto generator = new_generator();
  const cufftHandle plan = plan_of(CUFFT_R2C);
  cufftSetStream(plan, stream);
  if (fixed) curandSetStream(generator, stream);
  // related: conflicting access
  curandGenerateUniform(generator, signal, kLength);
  // expect: stream-race "cufftExecR2C" "curandGenerateUniform" "argument `idata`"
  cufftExecR2C(plan, signal, spectrum);
  cudaDeviceSynchronize();
  return download(spectrum, 1)[0].x > 0;
}
