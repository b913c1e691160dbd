// cuBLAS. Its functions are found by name, as Python's packages find them, so one line serves every type.
#include <cublas_v2.h>
#include <dlfcn.h>

#include "probe.cuh"

cublasHandle_t handle;

// Every integer is passed in 64 bits, which suits both widths.
template <class T>
auto passed(const T& argument) {
  if constexpr (std::is_same_v<T, Array> || std::is_same_v<T, Pointers>) {
    return argument.get();
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return static_cast<int64_t>(argument);
  } else {
    return static_cast<const void*>(argument);
  }
}

template <class T>
std::string label_of(const T& argument) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) return " " + std::to_string(argument);
  return std::is_null_pointer_v<T> ? " null" : "";
}

const char* format = nullptr;  // Where it is not the result's own.
const char* ending = "";

// A routine that the type does not have is left out.
template <class... Arguments>
void run(const std::string& name, const std::vector<const Array*>& results, const Arguments&... arguments) {
  static void* const library = dlopen("libcublas.so", RTLD_NOW);
  void* function = dlsym(library, ("cublas" + name + "_v2" + ending).c_str());
  if (function == nullptr) function = dlsym(library, ("cublas" + name + ending).c_str());
  if (function == nullptr) return;
  const int status = reinterpret_cast<int (*)(cublasHandle_t, decltype(passed(arguments))...)>(function)(
      handle, passed(arguments)...);
  show(((name + ending) + ... + label_of(arguments)), status, results, format);
}

struct Operands {
  Operands(const char* own_letter, cudaDataType own_type, bool are_scalars_on_host = true)
      : letter(own_letter), type(own_type), is_host(are_scalars_on_host) {
    cublasSetPointerMode(handle, is_host ? CUBLAS_POINTER_MODE_HOST : CUBLAS_POINTER_MODE_DEVICE);
  }

  std::string letter;
  cudaDataType type;
  bool is_host;
  Array a{type, 47}, b{type, 47}, c{type, 47};
  Array alpha{type, 1, is_host}, beta{type, 1, is_host}, result{type, 1, is_host}, other{type, 1, is_host};
  Pointers as{a, 2, 20}, bs{b, 2, 20}, cs{c, 2, 20};
};

// Two of the types also stand for the wide forms and for the device's pointer mode.
void for_each_type(void (*probe)(Operands&)) {
  for (const auto& [letter, type] :
       {std::pair("S", CUDA_R_32F), {"D", CUDA_R_64F}, {"C", CUDA_C_32F}, {"Z", CUDA_C_64F}}) {
    ending = *letter == 'D' ? "_64" : "";
    Operands operands(letter, type, *letter != 'Z');
    probe(operands);
  }
  ending = "";
}

void vectors(Operands& o) {
  const std::string& t = o.letter;
  const std::string lower(1, static_cast<char>(std::tolower(t[0])));
  const std::string to_real = t == "C" ? "Sc" : t == "Z" ? "Dz" : t;
  const Array index(*ending != 0 ? CUDA_R_64I : CUDA_R_32I, 1, o.is_host);
  for (const auto& [n, incx, incy] :
       {std::tuple(5, 1, 1), {4, 3, -2}, {3, -1, 2}, {3, 0, 1}, {0, 1, 1}, {-1, 1, 1}}) {
    for (const char* name : {"nrm2", "asum"}) run(to_real + name, {&o.result}, n, o.a, incx, o.result);
    for (const char* name : {"amax", "amin"})
      run(std::string("I").append(lower) + name, {&index}, n, o.a, incx, index);
    for (const char* name : {"dot", "dotu", "dotc"})
      run(t + name, {&o.result}, n, o.a, incx, o.b, incy, o.result);
    for (const char* name : {"scal", "sscal", "dscal"}) run(t + name, {&o.a}, n, o.alpha, o.a, incx);
    run(t + "axpy", {&o.b}, n, o.alpha, o.a, incx, o.b, incy);
    run(t + "copy", {&o.b}, n, o.a, incx, o.b, incy);
    if (incx == 0) continue;
    run(t + "swap", {&o.a, &o.b}, n, o.a, incx, o.b, incy);
    for (const char* name : {"rot", "srot", "drot"})
      run(t + name, {&o.a, &o.b}, n, o.a, incx, o.b, incy, o.alpha, o.beta);
  }
  ending = "";
  run(t + "rotg", {&o.alpha, &o.beta, &o.result, &o.other}, o.alpha, o.beta, o.result, o.other);
  run(t + "rotg", {&o.alpha, &o.beta, &o.result, &o.other}, o.beta, o.alpha, o.result, o.other);
  for (const float flag : {-2.F, -1.F, 0.F, 1.F}) {
    const float parameters[] = {flag, 2, 3, 5, 7};
    if (t == "S") run("Srotm", {&o.a, &o.b}, 3, o.a, 1, o.b, 2, parameters);
  }
}

void matrix_vector(Operands& o) {
  const std::string& t = o.letter;
  for (const int op : {0, 1, 2}) {
    run(t + "gemv", {&o.c}, op, 4, 3, o.alpha, o.a, 5, o.b, 2, o.beta, o.c, -1);
    run(t + "gbmv", {&o.c}, op, 5, 4, 2, 1, o.alpha, o.a, 5, o.b, -1, o.beta, o.c, 2);
    run(t + "gemvBatched", {&o.c}, op, 4, 3, o.alpha, o.as, 5, o.bs, 2, o.beta, o.cs, 1, 2);
    run(t + "gemvStridedBatched", {&o.c}, op, 4, 3, o.alpha, o.a, 5, 16, o.b, 2, 0, o.beta, o.c, 1, 6, 2);
  }
  run(t + "gemv", {&o.c}, 0, 4, 0, o.alpha, o.a, 5, o.b, 1, o.beta, o.c, 1);
  for (const char* name : {"ger", "geru", "gerc"})
    run(t + name, {&o.c}, 3, 2, o.alpha, o.a, 2, o.b, -1, o.c, 4);
  for (const int fill : {0, 1}) {
    for (const char* name : {"symv", "hemv"})
      run(t + name, {&o.c}, fill, 4, o.alpha, o.a, 5, o.b, 2, o.beta, o.c, 1);
    for (const char* name : {"sbmv", "hbmv"})
      run(t + name, {&o.c}, fill, 5, 2, o.alpha, o.a, 4, o.b, 1, o.beta, o.c, 1);
    for (const char* name : {"spmv", "hpmv"})
      run(t + name, {&o.c}, fill, 4, o.alpha, o.a, o.b, 1, o.beta, o.c, 1);
    for (const char* name : {"syr", "her"}) run(t + name, {&o.c}, fill, 3, o.alpha, o.a, 2, o.c, 4);
    for (const char* name : {"spr", "hpr"}) run(t + name, {&o.c}, fill, 3, o.alpha, o.a, 2, o.c);
    for (const char* name : {"syr2", "her2"}) run(t + name, {&o.c}, fill, 3, o.alpha, o.a, 2, o.b, 1, o.c, 4);
    for (const char* name : {"spr2", "hpr2"}) run(t + name, {&o.c}, fill, 3, o.alpha, o.a, 2, o.b, 1, o.c);
    for (const auto& [op, unit] : {std::pair(0, 0), {1, 1}, {2, 0}}) {
      for (const char* name : {"trmv", "trsv"}) run(t + name, {&o.c}, fill, op, unit, 4, o.a, 5, o.c, 2);
      for (const char* name : {"tbmv", "tbsv"}) run(t + name, {&o.c}, fill, op, unit, 4, 1, o.a, 3, o.c, 1);
      for (const char* name : {"tpmv", "tpsv"}) run(t + name, {&o.c}, fill, op, unit, 4, o.a, o.c, -1);
    }
  }
}

void matrices(Operands& o) {
  const std::string& t = o.letter;
  for (const auto& [transa, transb] : {std::pair(0, 0), {1, 0}, {0, 2}, {2, 1}}) {
    for (const char* name : {"gemm", "gemm3m"})
      run(t + name, {&o.c}, transa, transb, 3, 2, 4, o.alpha, o.a, 5, o.b, 4, o.beta, o.c, 4);
    run(t + "gemmBatched", {&o.c}, transa, transb, 3, 2, 4, o.alpha, o.as, 5, o.bs, 4, o.beta, o.cs, 4, 2);
    run(t + "gemmStridedBatched", {&o.c}, transa, transb, 3, 2, 4, o.alpha, o.a, 5, 20, o.b, 4, 0, o.beta,
        o.c, 6, 3, 2);
    run(t + "geam", {&o.c}, transa, transb, 3, 2, o.alpha, o.a, 5, o.beta, o.b, 4, o.c, 4);
  }
  run(t + "gemm", {&o.c}, 0, 0, 3, 2, 0, o.alpha, o.a, 5, o.b, 4, o.beta, o.c, 4);
  run(t + "geam", {&o.c}, 0, 1, 3, 2, o.alpha, o.c, 4, o.beta, o.b, 4, o.c, 4);
  for (const int side : {0, 1}) {
    for (const int incx : {2, -1, 0}) run(t + "dgmm", {&o.c}, side, 3, 2, o.a, 4, o.b, incx, o.c, 3);
  }
  for (const int fill : {0, 1}) {
    for (const int op : {0, 1, 2}) {
      const bool is_complex = t == "C" || t == "Z";
      for (const std::string kind : {"sy", "he"}) {
        if (is_complex && op == (kind == "sy" ? 2 : 1)) continue;
        run(t + kind + "rk", {&o.c}, fill, op, 3, 2, o.alpha, o.a, 4, o.beta, o.c, 4);
        for (const char* name : {"r2k", "rkx"})
          run(t + kind + name, {&o.c}, fill, op, 3, 2, o.alpha, o.a, 4, o.b, 3, o.beta, o.c, 4);
      }
    }
    for (const int side : {0, 1}) {
      for (const char* name : {"symm", "hemm"})
        run(t + name, {&o.c}, side, fill, 3, 2, o.alpha, o.a, 4, o.b, 3, o.beta, o.c, 4);
      for (const auto& [op, unit] : {std::pair(0, 0), {1, 1}, {2, 0}}) {
        run(t + "trmm", {&o.c}, side, fill, op, unit, 3, 2, o.alpha, o.a, 4, op == 0 ? o.c : o.b, 4, o.c, 4);
        run(t + "trsm", {&o.c}, side, fill, op, unit, 3, 2, o.alpha, o.a, 4, o.c, 4);
      }
      run(t + "trsmBatched", {&o.c}, side, fill, 0, 0, 3, 2, o.alpha, o.as, 4, o.cs, 4, 2);
    }
    run(t + "tpttr", {&o.c}, fill, 3, o.a, o.c, 4);
    run(t + "trttp", {&o.c}, fill, 3, o.a, 4, o.c);
  }
}

void systems(Operands& o) {
  const std::string& t = o.letter;
  ending = "";
  Array pivots(CUDA_R_32I, 6);
  const Array info(CUDA_R_32I, 2);
  const Array host_info(CUDA_R_32I, 1, true);
  run(t + "matinvBatched", {&o.c, &info}, 3, o.as, 4, o.cs, 3, info, 2);
  run(t + "getrfBatched", {&o.a, &info}, 3, o.as, 4, nullptr, info, 2);
  run(t + "getrfBatched", {&o.a, &pivots, &info}, 3, o.as, 4, pivots, info, 2);
  run(t + "getrfBatched", {}, 3, o.as, 4, pivots, info, 2);
  for (const int op : {0, 1, 2})
    run(t + "getrsBatched", {&o.c, &host_info}, op, 3, 2, o.as, 4, pivots, o.cs, 3, host_info, 2);
  run(t + "getriBatched", {&o.c, &info}, 3, o.as, 4, pivots, o.cs, 3, info, 2);
  cudaMemset(o.a.get(), 0, 3 * element_of(o.type).size * element_of(o.type).parts);
  run(t + "getrfBatched", {&info}, 3, o.as, 4, pivots, info, 2);
}

// Which combinations of types there are, and what each gives.
void mixed_types() {
  constexpr cudaDataType kTypes[] = {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F,
                                     CUDA_C_32F, CUDA_C_64F,  CUDA_R_8I,  CUDA_R_32I};
  for (const int compute : {64, 65, 68, 69, 70, 72, 74, 75, 77, 0, 2}) {
    for (const cudaDataType in : kTypes) {
      for (const cudaDataType out : kTypes) {
        if (out != in && out != CUDA_R_32F && out != CUDA_R_32I) continue;
        const bool is_half = compute == 64 || compute == 65 || compute == 2;
        const cudaDataType scalar = is_half         ? CUDA_R_16F
                                    : compute == 70 ? CUDA_C_64F
                                    : compute == 72 ? CUDA_R_32I
                                                    : CUDA_C_32F;
        const Array a(in, 64), b(in, 64), c(out, 16), alpha(scalar, 1, true), beta(scalar, 1, true);
        format = is_half ? "half-sums" : compute >= 74 && element_of(out).size == 4 ? "fast" : nullptr;
        run("GemmEx", {&c}, 1, 0, 4, 4, 16, alpha, a, in, 16, b, in, 16, beta, c, out, 4, compute, -1);
      }
    }
  }
  format = nullptr;
  for (const auto& [letters, in] : {std::pair("HS", CUDA_R_16F), {"TS", CUDA_R_16BF}}) {
    Operands o("", in);
    const Array alpha(CUDA_R_32F, 1, true), beta(CUDA_R_32F, 1, true), wide(CUDA_R_32F, 47);
    run("SgemmEx", {&o.c}, 0, 1, 3, 2, 4, alpha, o.a, in, 5, o.b, in, 4, beta, o.c, in, 4);
    run("GemmBatchedEx", {&o.c}, 0, 1, 3, 2, 4, alpha, o.as, in, 5, o.bs, in, 4, beta, o.cs, in, 4, 2, 68,
        -1);
    run("GemmStridedBatchedEx", {&wide}, 0, 1, 3, 2, 4, alpha, o.a, in, 5, 20, o.b, in, 4, 16, beta, wide,
        CUDA_R_32F, 4, 8, 2, 68, -1);
    run(std::string(letters) + letters[0] + "gemvBatched", {&o.c}, 0, 4, 3, alpha, o.as, 5, o.bs, 2, beta,
        o.cs, 1, 2);
    run(std::string(letters) + "SgemvStridedBatched", {&wide}, 1, 4, 3, alpha, o.a, 5, 16, o.b, 2, 0, beta,
        wide, 1, 6, 2);
  }
  for (const cudaDataType type : {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_C_64F}) {
    Operands o("", type);
    const cudaDataType execution = type == CUDA_C_64F ? type : CUDA_R_32F;
    const cudaDataType real = type == CUDA_C_64F ? CUDA_R_64F : type;
    const Array alpha(execution, 1, true), index(CUDA_R_32I, 1, true);
    run("Nrm2Ex", {&o.result}, 5, o.a, type, 1, o.result, real, type == CUDA_C_64F ? real : execution);
    for (const char* name : {"DotEx", "DotcEx"})
      run(name, {&o.result}, 5, o.a, type, 1, o.b, type, 2, o.result, type, execution);
    run("ScalEx", {&o.a}, 5, alpha, execution, o.a, type, 2, execution);
    run("AxpyEx", {&o.b}, 5, alpha, execution, o.a, type, 1, o.b, type, 2, execution);
    run("RotEx", {&o.a, &o.b}, 3, o.a, type, 1, o.b, type, 2, o.alpha, o.beta, type, execution);
    run("DotEx", {}, 5, o.a, type, 1, o.b, CUDA_R_64F, 2, o.result, type, execution);
    if (element_of(type).size == 2) continue;
    run("AsumEx", {&o.result}, 5, o.a, type, 1, o.result, real, execution);
    run("IamaxEx", {&index}, 5, o.a, type, 1, index);
    for (const char* name : {"CopyEx", "SwapEx"}) run(name, {&o.a, &o.b}, 3, o.a, type, 1, o.b, type, 2);
  }
  Operands o("H", CUDA_R_16F);
  format = "half-sums";
  run("Hgemm", {&o.c}, 0, 1, 3, 2, 4, o.alpha, o.a, 5, o.b, 4, o.beta, o.c, 4);
  run("HgemmStridedBatched", {&o.c}, 0, 1, 3, 2, 4, o.alpha, o.a, 5, 20, o.b, 4, 0, o.beta, o.c, 4, 8, 2);
}

void large() {
  const float one = 1, zero = 0;
  const Array a(CUDA_R_32F, 300 * 1024), b(CUDA_R_32F, 300 * 1024), c(CUDA_R_32F, 300 * 300),
      sum(CUDA_R_32F, 1, true);
  for (const auto& [transa, transb] : {std::pair(0, 0), {1, 0}, {0, 1}, {1, 1}})
    run("Sgemm", {&c}, transa, transb, 300, 299, 1024, &one, a, transa != 0 ? 1024 : 300, b,
        transb != 0 ? 300 : 1024, &zero, c, 300);
  run("Snrm2", {&sum}, 300 * 1024, a, 1, sum);
  cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);
  format = "fast";
  run("Sgemm", {&c}, 0, 0, 300, 300, 1024, &one, a, 300, b, 1024, &zero, c, 300);
}

void transfers() {
  const Array device(CUDA_R_32F, 24), host(CUDA_R_32F, 24, true);
  show("set vector", cublasSetVector(4, 4, host.get(), 2, device.get(), 3), {&device});
  show("get vector", cublasGetVector(4, 4, device.get(), 1, host.get(), 1), {&host});
  show("set matrix", cublasSetMatrixAsync(3, 2, 4, host.get(), 4, device.get(), 5, nullptr), {&device});
  show("get matrix", cublasGetMatrix_64(3, 2, 4, device.get(), 4, host.get(), 3), {&host});
  SHOW_STATUS(cublasSetVector(4, 4, host.get(), 0, device.get(), 1));
  SHOW_STATUS(cublasSetVector(4, 0, host.get(), 1, device.get(), 1));
  SHOW_STATUS(cublasSetVector(-1, 4, host.get(), 1, device.get(), 1));
  SHOW_STATUS(cublasSetVector(0, 4, nullptr, 1, nullptr, 1));
  SHOW_STATUS(cublasSetMatrix(3, 2, 4, host.get(), 2, device.get(), 3));
  SHOW_STATUS(cublasSetMatrix(-3, 2, 4, host.get(), 3, device.get(), 3));
  SHOW_STATUS(cublasSetVector(1 << 20, 4, std::vector<float>(1 << 20).data(), 1, device.get(), 1));
}

void capture() {
  Operands o("S", CUDA_R_32F);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cublasSetStream(handle, stream);
  const Array on_device(CUDA_R_32F, 1);
  float alpha = 2;
  const auto multiply = [&] {
    const int status = cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 3, 2, 4, &alpha, o.a.get<float>(), 3,
                                   o.b.get<float>(), 4, &alpha, o.c.get<float>(), 3);
    alpha = 100;
    return status;
  };
  show("product", captured(stream, multiply, [&] { show("launch", 0, {&o.c}); }));
  const auto dot = [&](const Array& result) {
    return cublasSdot(handle, 4, o.a.get<float>(), 1, o.b.get<float>(), 1, result.get<float>());
  };
  cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
  show("dot on the device",
       captured(stream, [&] { return dot(on_device); }, [&] { show("launch", 0, {&on_device}); }));
  cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST);
  show("dot for the host", captured(stream, [&] { return dot(o.result); }, [] {}));
  show("a new handle", captured(
                           stream,
                           [] {
                             cublasHandle_t made;
                             return cublasCreate(&made);
                           },
                           [] {}));
}

void misuse() {
  Operands o("S", CUDA_R_32F);
  for (const auto& [op, m, k, lda, ldb, ldc] : {std::tuple(3, 3, 4, 4, 4, 4),
                                                {7, 3, 4, 4, 4, 4},
                                                {0, -1, 4, 4, 4, 4},
                                                {0, 3, -1, 4, 4, 4},
                                                {0, 3, 4, 2, 4, 4},
                                                {1, 3, 4, 3, 4, 4},
                                                {0, 3, 4, 4, 3, 4},
                                                {0, 3, 4, 4, 4, 2},
                                                {0, 0, 4, 0, 4, 1},
                                                {0, 0, 4, 1, 4, 0},
                                                {0, 3, 0, 3, 0, 3}}) {
    run("Sgemm", {}, op, 0, m, 2, k, o.alpha, o.a, lda, o.b, ldb, o.beta, o.c, ldc);
    run("SgemmStridedBatched", {}, op, 0, m, 2, k, o.alpha, o.a, lda, 0, o.b, ldb, 0, o.beta, o.c, ldc, 20,
        2);
    run("Sgeam", {}, op, 0, m, 2, o.alpha, o.a, lda, o.beta, o.b, ldb, o.c, ldc);
    run("Sgemv", {}, op, m, k, o.alpha, o.a, lda, o.b, ldb, o.beta, o.c, ldc);
    run("Ssyrk", {}, 0, op, m, k, o.alpha, o.a, lda, o.beta, o.c, ldc);
    run("Strsm", {}, 0, 0, op, 0, m, k, o.alpha, o.a, lda, o.c, ldc);
  }
  run("Sgemm", {}, 0, 0, 3, 2, 4, nullptr, o.a, 4, o.b, 4, o.beta, o.c, 4);
  run("Sgemm", {}, 0, 0, 3, 2, 4, o.alpha, o.a, 4, o.b, 4, nullptr, o.c, 4);
  run("Sgemm", {}, 0, 0, 0, 2, 4, nullptr, nullptr, 4, nullptr, 4, nullptr, nullptr, 4);
  for (const int count : {-1, 0})
    run("SgemmBatched", {}, 0, 0, 3, 2, 4, o.alpha, o.as, 4, o.bs, 4, o.beta, o.cs, 4, count);
  run("GemmEx", {}, 0, 0, 3, 2, 4, o.alpha, o.a, 0, 4, o.b, 2, 4, o.beta, o.c, 0, 4, 68, -1);
  run("GemmEx", {}, 0, 0, 3, 2, 4, o.alpha, o.a, 0, 4, o.b, 0, 4, o.beta, o.c, 0, 4, 99, -1);
  const int one = 1;
  for (const auto& [op, lda] : {std::pair(0, 4), {1, 4}, {1, 5}, {0, 5}})
    run("GemmEx", {}, op, 0, 4, 4, 4, &one, o.a, CUDA_R_8I, lda, o.b, CUDA_R_8I, 4, &one, o.c, CUDA_R_32I, 4,
        72, -1);
  run("Sgeam", {}, 1, 0, 3, 3, o.alpha, o.c, 4, o.beta, o.b, 4, o.c, 4);
  run("Sgeam", {}, 0, 0, 3, 3, o.alpha, o.c, 5, o.beta, o.b, 4, o.c, 4);
  run("Sgbmv", {}, 0, 5, 4, 2, 1, o.alpha, o.a, 3, o.b, 1, o.beta, o.c, 1);
  run("Ssymv", {}, 2, 4, o.alpha, o.a, 5, o.b, 1, o.beta, o.c, 1);
  run("Strsv", {}, 0, 0, 2, 4, o.a, 5, o.c, 1);
  run("Ssymm", {}, 2, 0, 3, 2, o.alpha, o.a, 4, o.b, 3, o.beta, o.c, 4);
  run("Sger", {}, 3, 2, o.alpha, o.a, 0, o.b, 1, o.c, 4);
  run("Sdgmm", {}, 0, 3, 2, o.a, 2, o.b, 1, o.c, 3);
  run("SgetrfBatched", {}, 3, o.as, 2, nullptr, o.b, 2);
  run("SmatinvBatched", {}, 33, o.as, 33, o.cs, 33, o.b, 2);
  const Array complex(CUDA_C_32F, 1, true);
  run("Cherk", {&o.c}, 0, 1, 2, 2, complex, o.a, 2, complex, o.c, 2);
  run("Csyrk", {&o.c}, 0, 2, 2, 2, complex, o.a, 2, complex, o.c, 2);
  for (const char* name : {"SetPointerMode", "SetAtomicsMode", "SetMathMode"}) run(name, {}, 77);
  run("SetSmCountTarget", {}, -1);
  run("Sgemm", {}, 0, 0, 3, 2, 4, o.alpha, nullptr, 4, o.b, 4, o.beta, o.c, 4);
  run("Sgemm", {}, 0, 0, 3, 2, 4, o.alpha, o.a, 4, o.b, 4, o.beta, nullptr, 4);
  run("Sdot", {&o.c}, 4, o.a, 1, o.b, 1, o.c);
  run("Sgemv", {}, 0, 3, 4, o.alpha, o.a, 4, o.b, 0, o.beta, o.c, 1);
  run("GetPointerMode", {}, nullptr);
  run("GetStream", {}, nullptr);
  run("SetWorkspace", {}, o.a.at(1), 16);
  SHOW_STATUS(cublasSscal(nullptr, 1, o.alpha.get<float>(), o.a.get<float>(), 1));
  SHOW_STATUS(cublasSetStream(nullptr, nullptr));
  SHOW_STATUS(cublasDestroy(nullptr));
  // A factor of 0 does not clear what is not a number, but a `beta` of 0 does.
  const float zero = 0;
  cudaMemset(o.c.get(), 0xFF, 4);
  run("Sscal", {&o.c}, 1, &zero, o.c, 1);
  cudaMemset(o.c.get(), 0xFF, 4);
  run("Sgemv", {&o.c}, 0, 1, 1, o.alpha, o.a, 1, o.b, 1, &zero, o.c, 1);
}

int main(int argc, char** argv) {
  if (argc > 1) cublasCreate(&handle);
  return run_part(argc, argv,
                  {{"vectors", [] { for_each_type(vectors); }},
                   {"matrix_vector", [] { for_each_type(matrix_vector); }},
                   {"matrices", [] { for_each_type(matrices); }},
                   {"systems", [] { for_each_type(systems); }},
                   {"mixed_types", mixed_types},
                   {"large", large},
                   {"transfers", transfers},
                   {"capture", capture},
                   {"misuse", misuse}});
}
