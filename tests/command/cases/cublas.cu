// Faults in what cuBLAS and cuBLASLt are given.
// nvcc: -lcublas -lcublasLt
// builds: optimised
#include <cublasLt.h>
#include <cublas_v2.h>

#include "case.cuh"

constexpr auto kN = CUBLAS_OP_N;
constexpr float kOne = 1;
constexpr float kZero = 0;

// Every matrix is 4 by 4, unless a case says otherwise.
struct Blas {
  Blas() { cublasCreate(&handle); }

  cublasHandle_t handle{};
  float* a = filled(16, 1.F);
  float* b = filled(16, 2.F);
  float* c = allocate<float>(16);
};

cudaStream_t new_stream() {
  cudaStream_t stream{};
  cudaDeviceSynchronize();
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

CASE(leading_dimension_too_long) {
  const Blas s;
  // expect: out-of-bounds "cublasSgemm reads argument `A` up to 12 bytes past its end" "4 rows by 4 columns, with `lda` 5"
  cublasSgemm(s.handle, kN, kN, 4, 4, 4, &kOne, s.a, fixed ? 4 : 5, s.b, 4, &kZero, s.c, 4);
  return all_equal(s.c, 16, 8.F);
}

CASE(leading_dimension_too_short) {
  const Blas s;
  // expect: api-error "cublasSgemm does not run, and gives CUBLAS_STATUS_INVALID_VALUE" "argument `ldb` is 2"
  cublasSgemm(s.handle, kN, kN, 4, 2, 4, &kOne, s.a, 4, s.b, fixed ? 4 : 2, &kZero, s.c, 4);
  return all_equal(s.c, 8, 8.F);
}

// The last column ends with its last row, and not with the leading dimension.
CASE(short_result) {
  const Blas s;
  float* c = allocate<float>(fixed ? 3 * 6 + 4 : 3 * 6 + 3);
  // expect: out-of-bounds "cublasSgemm writes argument `C` up to 4 bytes past its end"
  cublasSgemm(s.handle, kN, kN, 4, 4, 4, &kOne, s.a, 4, s.b, 4, &kZero, c, 6);
  return all_equal(c, 4, 8.F);
}

CASE(beta_times_fresh_memory) {
  const Blas s;
  // expect: uninitialized "cublasSgemm computes with uninitialised values in argument `C`"
  cublasSgemm(s.handle, kN, kN, 4, 4, 4, &kOne, s.a, 4, s.b, 4, fixed ? &kZero : &kOne, s.c, 4);
  return all_equal(s.c, 16, 8.F);
}

// Padding may be multiplied, so long as nothing uses what comes of it.
CASE(padding_that_is_used) {
  const Blas s;
  float* padded = allocate<float>(16);
  cudaMemcpy(padded, s.b, 12 * sizeof(float), cudaMemcpyDefault);
  // expect: uninitialized "argument `B` of cublasSgemm" "reaches the host"
  cublasSgemm(s.handle, kN, kN, 4, 4, 4, &kOne, s.a, 4, padded, 4, &kZero, s.c, 4);
  return all_equal(s.c, fixed ? 12 : 16, 8.F);
}

CASE(gap_between_columns) {
  const Blas s;
  cublasSgemm(s.handle, kN, kN, 2, 4, 4, &kOne, s.a, 4, s.b, 4, &kZero, s.c, 4);
  float sum = 0;
  // expect: uninitialized "cublasSasum computes with uninitialised values in argument `x`"
  cublasSasum(s.handle, 4, s.c, fixed ? 4 : 1, &sum);
  return sum == 32;
}

CASE(other_half_of_a_triangle) {
  const Blas s;
  cublasSsyrk(s.handle, CUBLAS_FILL_MODE_LOWER, kN, 4, 4, &kOne, s.a, 4, &kZero, s.c, 4);
  const auto half = fixed ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
  // expect: uninitialized "in argument `A`" "the upper half of 4 rows by 4 columns"
  cublasSsymv(s.handle, half, 4, &kOne, s.c, 4, s.a, 1, &kZero, s.b, 1);
  return all_equal(s.b, 4, 16.F);
}

CASE(freed_vector) {
  const Blas s;
  // related: freed
  if (!fixed) cudaFree(s.a);
  // expect: use-after-free "cublasSaxpy reads argument `x` in memory that has been freed"
  cublasSaxpy(s.handle, 16, &kOne, s.a, 1, s.b, 1);
  return all_equal(s.b, 16, 3.F);
}

// advice: "this call cannot work in place; give the result memory of"
CASE(product_in_place) {
  const Blas s;
  float* result = fixed ? s.c : s.b;
  // expect: aliasing "cublasSgemm writes argument `C` over argument `B`"
  cublasSgemm(s.handle, kN, kN, 4, 4, 4, &kOne, s.a, 4, s.b, 4, &kZero, result, 4);
  return all_equal(result, 16, 8.F);
}

// Blocks of one matrix interleave, and share no byte.
CASE(blocks_of_one_matrix) {
  const Blas s;
  cublasSgemm(s.handle, kN, kN, 2, 2, 2, &kOne, s.b, 4, s.b, 4, &kZero, s.b + 2, 4);
  return download(s.b, 4) == std::vector<float>{2, 2, 8, 8};
}

// advice: "the entries run side by side; give each result memory of"
CASE(results_of_a_batch_overlap) {
  const Blas s;
  // expect: aliasing "over the result of another entry of its batch" "with a stride of 1"
  cublasSgemmStridedBatched(s.handle, kN, kN, 2, 4, 4, &kOne, s.a, 4, 2, s.b, 4, 0, &kZero, s.c, 4,
                            fixed ? 2 : 1, 2);
  return all_equal(s.c, 16, 8.F);
}

CASE(batch_that_is_far_too_long) {
  const Blas s;
  const int count = fixed ? 4 : INT32_MAX;
  // expect: out-of-bounds "writes argument `C`" "entry 4 of a batch of 2147483647"
  cublasSgemmStridedBatched(s.handle, kN, kN, 4, 1, 4, &kOne, s.a, 4, 0, s.b, 4, 0, &kZero, s.c, 4, 4, count);
  return all_equal(s.c, 16, 8.F);
}

// advice: "pass device, managed or pinned memory here"
CASE(pointers_on_the_host) {
  const Blas s;
  const std::vector<float*> on_host{s.a, s.b, s.c};
  float* const* list = fixed ? upload(on_host) : on_host.data();
  // expect: invalid-address "reads argument `Aarray` through a pointer that is not the device's"
  cublasSgemmBatched(s.handle, kN, kN, 4, 4, 4, &kOne, list, 4, list + 1, 4, &kZero, list + 2, 4, 1);
  return all_equal(s.c, 16, 8.F);
}

// advice: "pass the host's own memory here; a scalar in device memory"
CASE(scalar_on_the_device) {
  const Blas s;
  if (fixed) cublasSetPointerMode(s.handle, CUBLAS_POINTER_MODE_DEVICE);
  // expect: invalid-address "cublasSscal uses argument `alpha` on the host" "the device pointer mode"
  cublasSscal(s.handle, 16, s.b, s.a, 1);
  return all_equal(s.a, 16, 2.F);
}

CASE(result_on_the_host) {
  const Blas s;
  float sum = 0;
  if (!fixed) cublasSetPointerMode(s.handle, CUBLAS_POINTER_MODE_DEVICE);
  // expect: invalid-address "writes argument `result`" "CUBLAS_POINTER_MODE_DEVICE"
  cublasSdot(s.handle, 16, s.a, 1, s.b, 1, &sum);
  return sum == 32;
}

CASE(destroyed_handle) {
  const Blas s;
  if (!fixed) cublasDestroy(s.handle);
  // expect: api-error "CUBLAS_STATUS_NOT_INITIALIZED" "argument `handle` has been destroyed"
  cublasScopy(s.handle, 16, s.b, 1, s.a, 1);
  return all_equal(s.a, 16, 2.F);
}

// related: conflicting access
__global__ void make(float* values) { values[threadIdx.x] = 3; }
CASE(handle_on_another_stream) {
  const Blas s;
  const auto stream = new_stream();
  if (fixed) cublasSetStream(s.handle, stream);
  make<<<1, 16, 0, stream>>>(s.a);
  // expect: stream-race "cublasSaxpy" "argument `x`"
  cublasSaxpy(s.handle, 16, &kOne, s.a, 1, s.b, 1);
  cudaDeviceSynchronize();
  return all_equal(s.b, 16, 5.F);
}

// Only the elements that a call touches can race.
CASE(interleaved_vectors_on_two_streams) {
  const Blas s;
  const auto first = new_stream();
  const auto second = new_stream();
  cublasSetStream(s.handle, first);
  cublasScopy(s.handle, 8, s.b, 1, s.a, 2);
  cublasSetStream(s.handle, second);
  // expect: stream-race "cublasScopy" "argument `y`"
  cublasScopy(s.handle, 7, s.b, 1, s.a + (fixed ? 1 : 2), 2);
  cudaDeviceSynchronize();
  return all_equal(s.a, 15, 2.F);
}

CASE(host_reads_too_early) {
  const Blas s;
  float* sum = nullptr;
  cudaMallocHost(&sum, sizeof *sum);
  cublasSetPointerMode(s.handle, CUBLAS_POINTER_MODE_DEVICE);
  // expect: stream-race "cublasSdot" "argument `result`"
  cublasSdot(s.handle, 16, s.a, 1, s.b, 1, sum);
  if (fixed) cudaDeviceSynchronize();
  return *sum == 32;
}

__global__ void make_factor(float* factor) { *factor = 3; }
CASE(scalar_that_a_kernel_is_writing) {
  const Blas s;
  float* factor = nullptr;
  cudaMallocHost(&factor, sizeof *factor);
  make_factor<<<1, 1>>>(factor);
  if (fixed) cublasSetPointerMode(s.handle, CUBLAS_POINTER_MODE_DEVICE);
  // expect: stream-race "make_factor"
  cublasSscal(s.handle, 16, factor, s.a, 1);
  return all_equal(s.a, 16, 3.F);
}

CASE(graph_outlives_its_memory) {
  const Blas s;
  const auto stream = new_stream();
  cudaGraph_t graph{};
  cudaGraphExec_t executable{};
  cublasSetStream(s.handle, stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  // expect: use-after-free "cublasSaxpy reads argument `x`"
  cublasSaxpy(s.handle, 16, &kOne, s.a, 1, s.b, 1);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, stream);
  cudaStreamSynchronize(stream);
  if (!fixed) cudaFree(s.a);
  cudaGraphLaunch(executable, stream);
  cudaStreamSynchronize(stream);
  return all_equal(s.b, 16, 4.F);
}

struct Lt : Blas {
  Lt() {
    cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, 4, 4, 4);
  }
  void multiply(float* d, void* workspace = nullptr, cudaStream_t stream = nullptr) const {
    cublasLtMatmul(reinterpret_cast<cublasLtHandle_t>(handle), operation, &kOne, a, layout, b, layout, &kZero,
                   d, layout, d, layout, nullptr, workspace, workspace != nullptr ? 1024 : 0, stream);
  }

  cublasLtMatmulDesc_t operation{};
  cublasLtMatrixLayout_t layout{};
};

CASE(short_bias) {
  const Lt s;
  const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_BIAS;
  const float* bias = filled(fixed ? 4 : 3, 1.F);
  cublasLtMatmulDescSetAttribute(s.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
  cublasLtMatmulDescSetAttribute(s.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                 static_cast<const void*>(&bias), sizeof bias);
  // expect: out-of-bounds "cublasLtMatmul reads the epilogue's bias vector up to 4 bytes past its end"
  s.multiply(s.c);
  return all_equal(s.c, 16, 9.F);
}

CASE(destroyed_layout) {
  const Lt s;
  if (!fixed) cublasLtMatrixLayoutDestroy(s.layout);
  // expect: api-error "argument `Adesc` has been destroyed"
  s.multiply(s.c);
  return all_equal(s.c, 16, 8.F);
}

CASE(one_workspace_for_two_streams) {
  const Lt s;
  const auto first = new_stream();
  const auto second = new_stream();
  float* other = allocate<float>(16);
  char* workspace = allocate<char>(2048);
  s.multiply(other, workspace, first);
  // expect: stream-race "argument `workspace`"
  s.multiply(s.c, workspace + (fixed ? 1024 : 0), second);
  cudaDeviceSynchronize();
  return all_equal(s.c, 16, 8.F);
}
