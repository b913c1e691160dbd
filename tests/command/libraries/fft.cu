// cuFFT.
#include <cufftXt.h>

#include "probe.cuh"

struct Kind {
  const char* name;
  cufftType type;
  cudaDataType from;
  cudaDataType to;
};
constexpr Kind kKinds[] = {
    {"C2C", CUFFT_C2C, CUDA_C_32F, CUDA_C_32F}, {"R2C", CUFFT_R2C, CUDA_R_32F, CUDA_C_32F},
    {"C2R", CUFFT_C2R, CUDA_C_32F, CUDA_R_32F}, {"Z2Z", CUFFT_Z2Z, CUDA_C_64F, CUDA_C_64F},
    {"D2Z", CUFFT_D2Z, CUDA_R_64F, CUDA_C_64F}, {"Z2D", CUFFT_Z2D, CUDA_C_64F, CUDA_R_64F}};

int execute(cufftHandle plan, cufftType type, void* from, void* to, int direction = CUFFT_FORWARD) {
  using Single = cufftComplex*;
  using Double = cufftDoubleComplex*;
  if (type == CUFFT_C2C) return cufftExecC2C(plan, Single(from), Single(to), direction);
  if (type == CUFFT_R2C) return cufftExecR2C(plan, static_cast<float*>(from), Single(to));
  if (type == CUFFT_C2R) return cufftExecC2R(plan, Single(from), static_cast<float*>(to));
  if (type == CUFFT_Z2Z) return cufftExecZ2Z(plan, Double(from), Double(to), direction);
  if (type == CUFFT_D2Z) return cufftExecD2Z(plan, static_cast<double*>(from), Double(to));
  return cufftExecZ2D(plan, Double(from), static_cast<double*>(to));
}

struct Side {
  std::vector<int> sizes;
  int stride = 1;
  int distance = 0;

  int* embedding() { return sizes.empty() ? nullptr : sizes.data(); }
};

cufftHandle plan_of(cufftType type, std::vector<int> lengths, int batch, Side in, Side out) {
  cufftHandle plan = 0;
  cufftPlanMany(&plan, static_cast<int>(lengths.size()), lengths.data(), in.embedding(), in.stride,
                in.distance, out.embedding(), out.stride, out.distance, type, batch);
  return plan;
}

void run(const Kind& kind, const std::vector<int>& lengths, int batch, bool is_in_place, const Side& in = {},
         const Side& out = {}) {
  std::string name = kind.name;
  int count = batch;
  for (const int length : lengths) {
    name += " " + std::to_string(length);
    count *= length + 2;
  }
  name += " times " + std::to_string(batch) + (is_in_place ? " in place" : "") +
          (in.sizes.empty() ? "" : " with strides");
  count = std::max({count, in.distance * batch, out.distance * batch});
  const Array from(kind.from, count), to(kind.to, count);
  const Array& result = is_in_place ? from : to;
  // Only a real signal's spectrum has a defined transform to real numbers.
  if (element_of(kind.to).parts == 1) {
    const cufftType forward = kind.type == CUFFT_C2R ? CUFFT_R2C : CUFFT_D2Z;
    const Array signal(kind.to, count);
    execute(plan_of(forward, lengths, batch, out, in), forward, signal.get(), from.get());
  }
  const cufftHandle plan = plan_of(kind.type, lengths, batch, in, out);
  const int status =
      execute(plan, kind.type, from.get(), result.get(), batch == 1 ? CUFFT_FORWARD : CUFFT_INVERSE);
  // In place, the padding after each real line is left unspecified.
  if (is_in_place && element_of(kind.to).parts == 1) {
    const size_t size = element_of(kind.to).size, line = lengths.back() * size,
                 pitch = (lengths.back() / 2 + 1) * size * 2;
    size_t lines = batch;
    for (size_t level = 0; level + 1 < lengths.size(); ++level) lines *= lengths[level];
    cudaMemset2D(from.get<char>() + line, pitch, 0, pitch - line, lines);
  }
  show(name, status, {&result});
  cufftDestroy(plan);
}

void shapes() {
  for (const Kind& kind : kKinds) {
    for (const std::vector<int>& lengths :
         {std::vector{1}, {2}, {15}, {64}, {1009}, {4096}, {6, 5}, {4, 74}, {3, 4, 6}}) {
      run(kind, lengths, 1, false);
      run(kind, lengths, 3, true);
    }

    run(kind, {8}, 3, false, {{8}, 3, 1}, {{8}, 2, 20});
    run(kind, {4, 6}, 2, false, {{4, 7}, 2, 60}, {{5, 8}, 1, 44});
  }
}

void other_calls() {
  const Array from(CUDA_C_32F, 24), to(CUDA_C_32F, 24), halves(CUDA_C_16F, 16);
  cufftHandle plan = 0;
  size_t size = 0;
  cufftPlan2d(&plan, 3, 4, CUFFT_C2C);
  show("2d", execute(plan, CUFFT_C2C, from.get(), to.get()), {&to});
  cufftPlan3d(&plan, 2, 3, 4, CUFFT_R2C);
  show("3d", execute(plan, CUFFT_R2C, from.get(), to.get()), {&to});
  cufftCreate(&plan);
  cufftSetAutoAllocation(plan, 0);
  SHOW_STATUS(cufftMakePlan1d(plan, 6, CUFFT_C2C, 2, &size));
  const Array area(CUDA_R_8I, size + 1);
  SHOW_STATUS(cufftSetWorkArea(plan, area.get()));
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cufftSetStream(plan, stream);
  show("captured", captured(
                       stream, [&] { return execute(plan, CUFFT_C2C, from.get(), to.get()); },
                       [&] { show("launch", 0, {&to}); }));
  long long length = 16;
  cufftCreate(&plan);
  SHOW_STATUS(cufftXtMakePlanMany(plan, 1, &length, nullptr, 1, 1, CUDA_C_16F, nullptr, 1, 1, CUDA_C_16F, 1,
                                  &size, CUDA_C_16F));
  show("halves", cufftXtExec(plan, halves.get(), halves.get(), CUFFT_INVERSE), {&halves}, "half-sums");
  cufftCreate(&plan);
  SHOW_STATUS(cufftMakePlanMany64(plan, 1, &length, nullptr, 1, 1, nullptr, 1, 1, CUFFT_R2C, 1, &size));
  show("64 bits", cufftXtExec(plan, from.get(), to.get(), CUFFT_FORWARD), {&to});
  SHOW_STATUS(cufftEstimate2d(4, 4, CUFFT_C2C, &size));
}

void misuse() {
  const Array data(CUDA_C_64F, 256);
  cufftHandle plan = 0;
  size_t size = 0;
  int n[] = {4, 4, 4, 4}, small[] = {2, 2};
  long long odd = 12;
  SHOW_STATUS(cufftPlan1d(&plan, 0, CUFFT_C2C, 1));
  SHOW_STATUS(cufftPlan1d(&plan, -4, CUFFT_C2C, 1));
  SHOW_STATUS(cufftPlan1d(&plan, 4, CUFFT_C2C, 0));
  SHOW_STATUS(cufftPlan1d(&plan, 4, static_cast<cufftType>(1), 1));
  SHOW_STATUS(cufftPlan1d(nullptr, 4, CUFFT_C2C, 1));
  SHOW_STATUS(cufftPlan2d(&plan, 4, 0, CUFFT_C2C));
  SHOW_STATUS(cufftPlanMany(&plan, 0, n, nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2C, 1));
  SHOW_STATUS(cufftPlanMany(&plan, 4, n, nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2C, 1));
  SHOW_STATUS(cufftPlanMany(&plan, 2, n, small, 1, 16, n, 1, 16, CUFFT_C2C, 1));
  SHOW_STATUS(cufftPlanMany(&plan, 1, n, small, 1, 16, small, 1, 16, CUFFT_C2C, 1));
  SHOW_STATUS(cufftPlanMany(&plan, 1, n, n, 0, 4, n, 1, 4, CUFFT_C2C, 1));
  SHOW_STATUS(cufftPlanMany(&plan, 1, n, n, -1, 4, n, 1, 4, CUFFT_C2C, 1));
  SHOW_STATUS(cufftPlanMany(&plan, 1, n, n, 1, 0, n, 1, 0, CUFFT_C2C, 2));

  SHOW_STATUS(cufftDestroy(12345));
  SHOW_STATUS(cufftSetStream(12345, nullptr));
  SHOW_STATUS(execute(12345, CUFFT_C2C, data.get(), data.get()));
  cufftCreate(&plan);
  SHOW_STATUS(execute(plan, CUFFT_C2C, data.get(), data.get()));
  SHOW_STATUS(cufftXtMakePlanMany(plan, 1, &odd, nullptr, 1, 1, CUDA_C_16F, nullptr, 1, 1, CUDA_C_16F, 1,
                                  &size, CUDA_C_16F));
  cufftCreate(&plan);
  SHOW_STATUS(cufftXtMakePlanMany(plan, 1, &odd, nullptr, 1, 1, CUDA_R_32F, nullptr, 1, 1, CUDA_R_32F, 1,
                                  &size, CUDA_C_32F));
  cufftPlan1d(&plan, 16, CUFFT_C2C, 1);

  SHOW_STATUS(execute(plan, CUFFT_C2C, data.get(), data.get(), 0));
  SHOW_STATUS(execute(plan, CUFFT_C2C, data.get(), data.get(), 5));
  SHOW_STATUS(execute(plan, CUFFT_Z2Z, data.get(), data.get()));
  SHOW_STATUS(execute(plan, CUFFT_R2C, data.get(), data.get()));
  SHOW_STATUS(cufftMakePlan1d(plan, 8, CUFFT_C2C, 1, &size));
}

void destroyed_plan() {
  const Array data(CUDA_C_32F, 16);
  cufftHandle plan = 0;
  size_t size = 0;
  cufftPlan1d(&plan, 16, CUFFT_C2C, 1);
  SHOW_STATUS(cufftDestroy(plan));
  SHOW_STATUS(cufftDestroy(plan));
  SHOW_STATUS(cufftGetSize(plan, &size));
  SHOW_STATUS(execute(plan, CUFFT_C2C, data.get(), data.get()));
}

// A GPU goes on to launch, which spoils its context. So each has a process of its own.
template <bool IsInput>
void null_pointer() {
  const Array data(CUDA_C_32F, 16);
  cufftHandle plan = 0;
  cufftPlan1d(&plan, 16, CUFFT_C2C, 1);
  SHOW_STATUS(execute(plan, CUFFT_C2C, IsInput ? nullptr : data.get(), IsInput ? data.get() : nullptr));
}

int main(int argc, char** argv) {
  return run_part(argc, argv,
                  {{"shapes", shapes},
                   {"other_calls", other_calls},
                   {"misuse", misuse},
                   {"misuse_of_destroyed", destroyed_plan},
                   {"misuse_of_input", null_pointer<true>},
                   {"misuse_of_output", null_pointer<false>}});
}
