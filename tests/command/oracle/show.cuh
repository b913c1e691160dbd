// Prints a call beside its answer, in the form that the recordings have.
#pragma once

#include <cstdio>

// Also shows whether the call left its error as the last one.
#define SHOW(...)                                                              \
  do {                                                                         \
    const cudaError_t returned = (__VA_ARGS__);                                \
    std::printf("%s: %s, then %s\n", #__VA_ARGS__, cudaGetErrorName(returned), \
                cudaGetErrorName(cudaGetLastError()));                         \
  } while (false)
#define SHOW_LAUNCH(...) SHOW((__VA_ARGS__, cudaPeekAtLastError()))
#define SHOW_VALUE(...) std::printf("%s = %lld\n", #__VA_ARGS__, static_cast<long long>(__VA_ARGS__))
// The same for a call of the driver's.
#define SHOW_RESULT(...)                         \
  do {                                           \
    const char* name = nullptr;                  \
    cuGetErrorName((__VA_ARGS__), &name);        \
    std::printf("%s: %s\n", #__VA_ARGS__, name); \
  } while (false)
