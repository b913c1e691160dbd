// cuRAND's host API.
#include <curand.h>

#include "probe.cuh"

curandGenerator_t generator_of(int kind) {
  curandGenerator_t generator = nullptr;
  curandCreateGenerator(&generator, static_cast<curandRngType_t>(kind));
  return generator;
}

// The Mersenne Twister of 19,937 bits is left out, since the library takes seconds to seed it on a host.
void numbers() {
  constexpr size_t kCount = 10000;
  const Array bits(CUDA_R_32I, 2 * kCount), floats(CUDA_R_32F, kCount), doubles(CUDA_R_64F, kCount);
  for (const int kind : {100, 121, 141, 161, 201, 202, 203, 204}) {
    const curandGenerator_t generator = generator_of(kind);
    const std::string name = std::to_string(kind);
    show(name + " seed", curandSetPseudoRandomGeneratorSeed(generator, 1234));
    show(name + " offset", curandSetGeneratorOffset(generator, 8));
    show(name + " dimensions", curandSetQuasiRandomGeneratorDimensions(generator, 2));
    show(name + " bits", curandGenerate(generator, bits.get<unsigned>(), kCount), {&bits});
    show(name + " long bits", curandGenerateLongLong(generator, bits.get<unsigned long long>(), kCount),
         {&bits});
    show(name + " uniform", curandGenerateUniform(generator, floats.get<float>(), kCount), {&floats});
    show(name + " uniform doubles", curandGenerateUniformDouble(generator, doubles.get<double>(), kCount),
         {&doubles});
    show(name + " normal", curandGenerateNormal(generator, floats.get<float>(), kCount, 1, 2), {&floats});
    show(name + " normal doubles", curandGenerateNormalDouble(generator, doubles.get<double>(), kCount, 1, 2),
         {&doubles});
    show(name + " log-normal", curandGenerateLogNormal(generator, floats.get<float>(), kCount, 0, 1),
         {&floats});
    show(name + " log-normal doubles",
         curandGenerateLogNormalDouble(generator, doubles.get<double>(), kCount, 0, 1), {&doubles});
    show(name + " Poisson", curandGeneratePoisson(generator, bits.get<unsigned>(), kCount, 30), {&bits});
    curandDestroyGenerator(generator);
  }
}

void capture() {
  const Array bits(CUDA_R_32I, 4);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  for (const int kind : {100, 161, 201}) {
    const curandGenerator_t generator = generator_of(kind);
    curandSetStream(generator, stream);
    const auto generate = [&] { return curandGenerate(generator, bits.get<unsigned>(), 4); };
    show("before " + std::to_string(kind), generate(), {&bits});
    show("captured", captured(stream, generate, [&] { show("launch", 0, {&bits}); }));
  }
}

void misuse() {
  const Array floats(CUDA_R_32F, 16), on_host(CUDA_R_32F, 4, true);
  curandGenerator_t generator = nullptr;
  SHOW_STATUS(curandCreateGenerator(&generator, static_cast<curandRngType_t>(7)));
  SHOW_STATUS(curandGenerateUniform(nullptr, floats.get<float>(), 4));
  SHOW_STATUS(curandDestroyGenerator(nullptr));
  generator = generator_of(100);
  SHOW_STATUS(curandGenerateNormal(generator, floats.get<float>(), 3, 0, 1));
  SHOW_STATUS(curandGenerateUniform(generator, floats.get<float>(), 0));
  SHOW_STATUS(curandGeneratePoisson(generator, floats.get<unsigned>(), 4, -1));
  SHOW_STATUS(curandSetGeneratorOrdering(generator, CURAND_ORDERING_QUASI_DEFAULT));
  SHOW_STATUS(curandSetGeneratorOrdering(generator, CURAND_ORDERING_PSEUDO_DYNAMIC));
  SHOW_STATUS(curandGenerateSeeds(generator));
  generator = generator_of(201);
  SHOW_STATUS(curandSetQuasiRandomGeneratorDimensions(generator, 0));
  SHOW_STATUS(curandSetQuasiRandomGeneratorDimensions(generator, 3));
  SHOW_STATUS(curandGenerateUniform(generator, floats.get<float>(), 4));
  curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_DEFAULT);
  show("for the host", curandGenerateUniform(generator, on_host.get<float>(), 4), {&on_host});
}

int main(int argc, char** argv) {
  return run_part(argc, argv, {{"numbers", numbers}, {"capture", capture}, {"misuse", misuse}});
}
