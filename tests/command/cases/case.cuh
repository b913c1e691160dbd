// A file of cases is one program: `program CASE` runs a case's faulty form, and `program CASE fixed` its
// twin. test_cases.py reads what each must report from the comments in the file.
#pragma once

#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

inline std::map<std::string, bool (*)(bool)>& cases() {
  static std::map<std::string, bool (*)(bool)> all;
  return all;
}

// The body returns whether the answer is right, which it must be when `fixed` is set.
#define CASE(name)                                                          \
  bool case_##name(bool fixed);                                             \
  const bool is_listed_##name = cases().emplace(#name, case_##name).second; \
  bool case_##name([[maybe_unused]] bool fixed)

// clang, which lints the cases, refuses a __shared__ variable that has a constructor.
template <class T>
__device__ T& shared_object() {
  __shared__ uint64_t storage[(sizeof(T) + 7) / 8];
  return *reinterpret_cast<T*>(storage);
}

template <class T>
T* allocate(size_t count) {
  T* pointer = nullptr;
  cudaMalloc(&pointer, count * sizeof(T));
  return pointer;
}

template <class T>
T* upload(const std::vector<T>& values) {
  T* pointer = allocate<T>(values.size());
  cudaMemcpy(pointer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return pointer;
}

template <class T>
T* filled(size_t count, T value) {
  return upload(std::vector<T>(count, value));
}

template <class T>
std::vector<T> download(const T* pointer, size_t count) {
  std::vector<T> values(count);
  cudaMemcpy(values.data(), pointer, count * sizeof(T), cudaMemcpyDeviceToHost);
  return values;
}

template <class T>
bool all_equal(const T* pointer, size_t count, T expected) {
  return download(pointer, count) == std::vector<T>(count, expected);
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each program includes this once.
int main(int argc, char** argv) { return cases().at(argv[1])(argc > 2) ? 0 : 3; }
