// cuBLASLt.
#include <cublasLt.h>

#include "probe.cuh"

cublasLtHandle_t handle;

template <class Value>
int set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute, Value value) {
  return cublasLtMatmulDescSetAttribute(operation, attribute, static_cast<void*>(&value), sizeof(Value));
}

template <class Value>
int set(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute, Value value) {
  return cublasLtMatrixLayoutSetAttribute(layout, attribute, &value, sizeof value);
}

cublasLtMatrixLayout_t layout_of(cudaDataType type, int rows, int columns, int leading_dimension) {
  cublasLtMatrixLayout_t layout = nullptr;
  cublasLtMatrixLayoutCreate(&layout, type, rows, columns, leading_dimension);
  return layout;
}

// D is 32 by 16, and the first factor is transposed, as types of 8 bits need.
struct Problem {
  Problem(cudaDataType in, cudaDataType out, cublasComputeType_t compute = CUBLAS_COMPUTE_32F,
          cudaDataType scale = CUDA_R_32F)
      : a(in, 1024),
        b(in, 1024),
        c(out, 1024),
        d(out, 1024),
        alpha(scale, 1, true),
        beta(scale, 1, true),
        of_a(layout_of(in, 16, 32, 16)),
        of_b(layout_of(in, 16, 16, 16)),
        of_c(layout_of(out, 32, 16, 32)),
        of_d(layout_of(out, 32, 16, 32)) {
    cublasLtMatmulDescInit(&operation, compute, scale);
    set(&operation, CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  }

  int search(cublasLtMatmulHeuristicResult_t& choice, int wanted = 1) {
    cublasLtMatmulPreferenceOpaque_t preference;
    cublasLtMatmulPreferenceInit(&preference);
    cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                         &kWorkspaceSize, sizeof kWorkspaceSize);
    int count = 0;
    const int status = cublasLtMatmulAlgoGetHeuristic(handle, &operation, of_a, of_b, of_c, of_d, &preference,
                                                      wanted, &choice, &count);
    return status == 0 && count == 0 ? -1 : status;
  }

  int multiply(const void* first, const void* second, const cublasLtMatmulAlgo_t* algorithm = nullptr,
               cudaStream_t stream = nullptr) {
    static const Array workspace(CUDA_R_64F, kWorkspaceSize / 8);
    return cublasLtMatmul(handle, &operation, first, a.get(), of_a, b.get(), of_b, second, c.get(), of_c,
                          d.get(), of_d, algorithm, workspace.get(), kWorkspaceSize, stream);
  }

  void run(const std::string& name, std::vector<const Array*> more = {}, const char* format = nullptr) {
    cublasLtMatmulHeuristicResult_t choice{};
    const int status = search(choice);
    show(name + ", search", status);
    more.push_back(&d);
    show(name, multiply(alpha.get(), beta.get(), status == 0 ? &choice.algo : nullptr), more, format);
  }

  static constexpr size_t kWorkspaceSize = 4 << 20;
  Array a, b, c, d, alpha, beta;
  cublasLtMatrixLayout_t of_a, of_b, of_c, of_d;
  cublasLtMatmulDescOpaque_t operation{};
};

void types() {
  Problem(CUDA_R_32F, CUDA_R_32F).run("floats");
  Problem(CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32).run("tf32", {}, "fast");
  Problem(CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, CUDA_R_64F).run("doubles");
  Problem(CUDA_C_32F, CUDA_C_32F, CUBLAS_COMPUTE_32F, CUDA_C_32F).run("complex");
  Problem(CUDA_R_16F, CUDA_R_16F).run("halves");
  Problem(CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_16F, CUDA_R_16F).run("sums of halves", {}, "half-sums");
  Problem(CUDA_R_16BF, CUDA_R_16BF).run("bfloat16");
  Problem(CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F_FAST_TF32).run("bfloat16 as tf32");
  Problem(CUDA_R_16BF, CUDA_R_32F).run("bfloat16 into floats");
  Problem(CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, CUDA_R_32I).run("int8");
  Problem(CUDA_R_8I, CUDA_R_8I, CUBLAS_COMPUTE_32I).run("int8 into int8");
  const Array scales(CUDA_R_32F, 8);
  Problem tiny(CUDA_R_8F_E4M3, CUDA_R_16BF);
  set(&tiny.operation, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, scales.at(0));
  set(&tiny.operation, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, scales.at(4));
  tiny.run("e4m3");
}

void epilogues() {
  for (const cudaDataType type : {CUDA_R_32F, CUDA_R_16BF}) {
    for (const uint32_t epilogue : {2, 4, 6, 32, 36, 130, 134, 136, 152, 160, 164, 192, 208, 256, 512}) {
      Problem p(type, type);
      const bool has_mask = (epilogue & 10) != 0;
      const Array bias(type, 32), aux(has_mask ? CUDA_R_32I : type, has_mask ? 64 : 512);
      set(&p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
      if ((epilogue & (4 | 16 | 256 | 512)) != 0)
        set(&p.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.get());
      if ((epilogue & 128) != 0) set(&p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, aux.get());
      set(&p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t{has_mask ? 128 : 32});
      if (epilogue >= 256) {
        p.of_a = layout_of(type, 32, 16, 32);
        set(&p.operation, CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_N);
        set(&p.operation, CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_T);
      }
      p.run(element_of(type).format + (" epilogue " + std::to_string(epilogue)), {&bias, &aux});
    }
  }
}

void layouts() {
  Problem p(CUDA_R_32F, CUDA_R_32F);
  const Array factors(CUDA_R_32F, 64);
  Problem bytes(CUDA_R_8I, CUDA_R_8I, CUBLAS_COMPUTE_32I);
  for (const int mode : {1, 2, 3, 4}) {
    set(&bytes.operation, CUBLASLT_MATMUL_DESC_POINTER_MODE, mode);
    show("pointer mode " + std::to_string(mode),
         bytes.multiply(factors.at(0), mode == 4 ? p.beta.get() : factors.at(32)), {&bytes.d});
  }
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  show("captured", captured(
                       stream, [&] { return p.multiply(p.alpha.get(), p.beta.get(), nullptr, stream); },
                       [&] { show("launch", 0, {&p.d}); }));
  for (const auto layout : {p.of_a, p.of_b, p.of_c, p.of_d}) {
    set(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 2);
    set(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t{layout == p.of_b ? 0 : 512});
  }
  p.run("batch");
  for (const auto layout : {p.of_a, p.of_b, p.of_c, p.of_d}) {
    set(layout, CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_ROW);
    set(layout, CUBLASLT_MATRIX_LAYOUT_LD, int64_t{layout == p.of_a ? 32 : 16});
  }
  p.run("by rows");

  cublasLtMatrixTransformDesc_t transform;
  cublasLtMatrixTransformDescCreate(&transform, CUDA_R_32F);
  const cublasOperation_t transposed = CUBLAS_OP_T;
  cublasLtMatrixTransformDescSetAttribute(transform, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA, &transposed,
                                          sizeof transposed);
  const auto wide = layout_of(CUDA_R_32F, 3, 4, 3), tall = layout_of(CUDA_R_32F, 4, 3, 5);
  const Array halves(CUDA_R_16F, 16);
  show("transform",
       cublasLtMatrixTransform(handle, transform, p.alpha.get(), p.a.get(), wide, p.beta.get(), p.b.get(),
                               tall, factors.get(), tall, nullptr),
       {&factors});
  const float zero = 0;
  show("conversion",
       cublasLtMatrixTransform(handle, transform, p.alpha.get(), p.a.get(), wide, &zero, nullptr, nullptr,
                               halves.get(), layout_of(CUDA_R_16F, 4, 3, 4), nullptr),
       {&halves});
}

void misuse() {
  const auto attempt = [](const char* name, void (*spoil)(Problem&)) {
    Problem p(CUDA_R_32F, CUDA_R_32F);
    spoil(p);
    cublasLtMatmulHeuristicResult_t choice{};
    show(std::string(name) + ", search", p.search(choice));
    show(name, p.multiply(p.alpha.get(), p.beta.get()));
  };
  attempt("short leading dimension", [](Problem& p) { p.of_a = layout_of(CUDA_R_32F, 16, 32, 8); });
  attempt("inner sizes differ", [](Problem& p) { p.of_b = layout_of(CUDA_R_32F, 8, 16, 8); });
  attempt("results differ", [](Problem& p) { p.of_c = layout_of(CUDA_R_32F, 16, 16, 32); });
  attempt("types differ", [](Problem& p) { p.of_b = layout_of(CUDA_R_16F, 16, 16, 16); });
  attempt("no layout", [](Problem& p) { p.of_a = nullptr; });
  attempt("batches differ", [](Problem& p) { set(p.of_d, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 2); });
  attempt("scale type", [](Problem& p) { set(&p.operation, CUBLASLT_MATMUL_DESC_SCALE_TYPE, CUDA_R_16F); });
  attempt("transposed C", [](Problem& p) { set(&p.operation, CUBLASLT_MATMUL_DESC_TRANSC, CUBLAS_OP_T); });
  attempt("needless bias",
          [](Problem& p) { set(&p.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.a.get()); });
  attempt("no layout of C", [](Problem& p) { p.of_c = nullptr; });
  attempt("no bias",
          [](Problem& p) { set(&p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS); });
  attempt("short auxiliary matrix", [](Problem& p) {
    set(&p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_GELU_AUX);
    set(&p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, p.c.get());
    set(&p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t{8});
  });
  attempt("bias by rows", [](Problem& p) {
    set(&p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(&p.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.a.get());
    for (const auto layout : {p.of_c, p.of_d}) set(layout, CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_ROW);
  });
  Problem p(CUDA_R_32F, CUDA_R_32F);
  cublasLtMatmulHeuristicResult_t choice{};
  int value = 0;
  size_t size = 0;
  SHOW_STATUS(p.search(choice, 0));

  SHOW_STATUS(set(&p.operation, CUBLASLT_MATMUL_DESC_TRANSA, char{1}));
  SHOW_STATUS(set(&p.operation, CUBLASLT_MATMUL_DESC_TRANSA, int64_t{1}));
  SHOW_STATUS(set(p.of_a, CUBLASLT_MATRIX_LAYOUT_LD, 16));
  SHOW_STATUS(cublasLtMatmulDescGetAttribute(&p.operation, CUBLASLT_MATMUL_DESC_TRANSA, nullptr, 0, nullptr));
  SHOW_STATUS(cublasLtMatmulDescGetAttribute(&p.operation, CUBLASLT_MATMUL_DESC_TRANSA, &value, sizeof value,
                                             nullptr) +
              100 * value);
  SHOW_STATUS(
      cublasLtMatmulDescGetAttribute(&p.operation, CUBLASLT_MATMUL_DESC_TRANSA, &size, sizeof size, nullptr));
  for (int attribute = 0; attribute <= CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE; ++attribute) {
    if (attribute == 9 || attribute == 16) continue;
    const auto own = static_cast<cublasLtMatmulDescAttributes_t>(attribute);
    int64_t held = 0;
    cublasLtMatmulDescGetAttribute(&p.operation, own, nullptr, 0, &size);
    const int status = cublasLtMatmulDescGetAttribute(&p.operation, own, &held, size, nullptr);
    show("attribute " + std::to_string(attribute) + " has " + std::to_string(size) + " bytes and is " +
             std::to_string(held),
         status);
  }
  SHOW_STATUS(cublasLtMatrixLayoutDestroy(nullptr));
  SHOW_STATUS(cublasLtMatrixLayoutDestroy(p.of_a));
  SHOW_STATUS(cublasLtDestroy(handle));
}

int main(int argc, char** argv) {
  if (argc > 1) cublasLtCreate(&handle);
  return run_part(argc, argv,
                  {{"types", types}, {"epilogues", epilogues}, {"layouts", layouts}, {"misuse", misuse}});
}
