// Prints what CUDA's math functions give, as bits: a line for each function and type.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <iterator>
#include <limits>

// clang-format off
#define FUNCTIONS(F)                                                                                         \
  F(acos(x)) F(acosh(x)) F(asin(x)) F(asinh(x)) F(atan(x)) F(atan2(x, y)) F(atanh(x)) F(cbrt(x)) F(ceil(x))  \
  F(cos(x)) F(cosh(x)) F(cospi(x)) F(erf(x)) F(erfc(x)) F(erfcinv(x)) F(erfcx(x)) F(erfinv(x)) F(exp(x))     \
  F(exp10(x)) F(exp2(x)) F(expm1(x)) F(fdim(x, y)) F(floor(x)) F(fmax(x, y)) F(fmod(x, y)) F(hypot(x, y))    \
  F(ilogb(x)) F(ldexp(x, 70)) F(lgamma(x)) F(llrint(x)) F(llround(x)) F(log(x)) F(log10(x)) F(log1p(x))      \
  F(log2(x)) F(logb(x)) F(nextafter(x, y)) F(normcdf(x)) F(normcdfinv(x)) F(pow(x, y)) F(rcbrt(x))           \
  F(remainder(x, y)) F(rint(x)) F(round(x)) F(rsqrt(x)) F(sin(x)) F(sinh(x)) F(sinpi(x)) F(sqrt(x))          \
  F(tan(x)) F(tanh(x)) F(tgamma(x)) F(trunc(x)) F(j0(x)) F(y1(x)) F(cyl_bessel_i0(x)) F(x / y)
// clang-format on

constexpr int kValues = 48;

template <class T>
__global__ void evaluate(const T* values, T* results) {
  const T x = values[threadIdx.x];
  const T y = values[(threadIdx.x * 7 + 5) % kValues];
  results += threadIdx.x;
#define EVALUATE(call) *results = static_cast<T>(call), results += kValues;
  FUNCTIONS(EVALUATE)
}

template <class T>
void print_results(const char* type) {
#define NAME(call) #call,
  const char* const names[] = {FUNCTIONS(NAME)};
  using Limits = std::numeric_limits<T>;
  T* values = nullptr;
  cudaMallocManaged(&values, (1 + std::size(names)) * kValues * sizeof(T));
  int count = 0;
  for (const T edge :
       {T{0}, T{1}, T{0.5}, T{1e22}, Limits::denorm_min(), Limits::max(), Limits::infinity()}) {
    values[count++] = edge;
    values[count++] = -edge;
  }
  values[count++] = Limits::quiet_NaN();
  for (T value = 0.00137; count < kValues; value *= T{-1.61}) values[count++] = value;
  evaluate<<<1, kValues>>>(values, values + kValues);
  cudaDeviceSynchronize();
  for (const char* name : names) {
    values += kValues;
    std::printf("%s %s:", type, name);
    for (int index = 0; index < kValues; ++index) {
      unsigned long long bits = 0;
      std::memcpy(&bits, values + index, sizeof(T));
      std::printf(" %llx", bits);
    }
    std::printf("\n");
  }
}

int main() {
  print_results<float>("f32");
  print_results<double>("f64");
}
