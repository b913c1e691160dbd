// Has what a static cuBLAS leaves in a stripped program: a function that logs its own name. Not every toolkit
// has the library itself.
#include <cstdio>
#include <cstdlib>

__global__ void nothing() {}

[[gnu::noinline]] void make_handle() {
  if (std::getenv("CUBLAS_LOGINFO_DBG") != nullptr) std::puts("cublasCreate_v2");
}

int main(int argc, char** /*argv*/) {
  nothing<<<1, 1>>>();
  if (argc > 1) make_handle();
}
