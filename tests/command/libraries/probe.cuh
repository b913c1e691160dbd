// What the programs in this folder share. Each prints one line for a call: its name, its status, and every
// element that it changed. `program PART` runs one part, and with no argument a program lists its parts.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <string>
#include <tuple>
#include <vector>

struct Element {
  const char* format;  // It names the bound within which the numbers must agree.
  size_t size;
  int parts;
};

inline Element element_of(cudaDataType type) {
  static const std::map<cudaDataType, Element> elements{
      {CUDA_R_16F, {"f16", 2, 1}}, {CUDA_C_16F, {"f16", 2, 2}}, {CUDA_R_16BF, {"bf16", 2, 1}},
      {CUDA_R_32F, {"f32", 4, 1}}, {CUDA_C_32F, {"f32", 4, 2}}, {CUDA_R_64F, {"f64", 8, 1}},
      {CUDA_C_64F, {"f64", 8, 2}}, {CUDA_R_8I, {"i8", 1, 1}},   {CUDA_C_8I, {"i8", 1, 2}},
      {CUDA_R_32I, {"i32", 4, 1}}, {CUDA_R_64I, {"i64", 8, 1}}, {CUDA_R_8F_E4M3, {"e4m3", 1, 1}}};
  return elements.at(type);
}

template <class Use>
void with_scalar(const std::string& format, Use use) {
  if (format == "f16") use(__half());
  if (format == "bf16") use(__nv_bfloat16());
  if (format == "e4m3") use(__nv_fp8_e4m3());
  if (format == "f32") use(float());
  if (format == "f64") use(double());
  if (format == "i8") use(int8_t());
  if (format == "i32") use(int32_t());
  if (format == "i64") use(int64_t());
}

// Numbers of either sign, from a half to one and a half in size, so that small systems are well conditioned.
inline double next_number() {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (0.5 + static_cast<double>(state << 1 >> 11) * 0x1p-53) * (state >> 63 != 0 ? -1 : 1);
}

// Arbitrary numbers, in the device's memory or the host's.
class Array {
 public:
  Array(cudaDataType type, size_t count, bool is_on_host = false)
      : element_(element_of(type)), first_(count * element_.size * element_.parts) {
    with_scalar(element_.format, [&](auto scalar) {
      for (size_t at = 0; at < first_.size(); at += sizeof scalar) {
        scalar = static_cast<decltype(scalar)>(next_number() * (element_.format[0] == 'i' ? 5 : 1));
        std::memcpy(&first_[at], &scalar, sizeof scalar);
      }
    });
    if (is_on_host) host_ = first_;
    if (!is_on_host) cudaMalloc(&device_, first_.size());
    restore();
  }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { cudaFree(device_); }

  template <class T = void>
  T* get() const {
    return static_cast<T*>(device_ != nullptr ? device_ : const_cast<char*>(host_.data()));
  }
  void* at(size_t index) const { return get<char>() + index * element_.size * element_.parts; }
  void restore() const { cudaMemcpy(get(), first_.data(), first_.size(), cudaMemcpyDefault); }
  // What it holds now is what it returns to.
  void keep() { cudaMemcpy(first_.data(), get(), first_.size(), cudaMemcpyDefault); }

  // Prints what has changed, or of a long run of changes only some, and undoes it.
  void show(const char* format = nullptr) const {
    constexpr size_t kMostShown = 96;
    std::vector<char> now(first_.size());
    cudaMemcpy(now.data(), get(), now.size(), cudaMemcpyDefault);
    std::printf(" | %s", format != nullptr ? format : element_.format);
    const size_t step = now.size() / element_.size / kMostShown * 2 + 1;
    with_scalar(element_.format, [&](auto scalar) {
      for (size_t index = 0; index < now.size() / sizeof scalar; index += step) {
        std::memcpy(static_cast<void*>(&scalar), &now[index * sizeof scalar], sizeof scalar);
        const double value = static_cast<double>(scalar);
        std::memcpy(static_cast<void*>(&scalar), &first_[index * sizeof scalar], sizeof scalar);
        if (value != static_cast<double>(scalar))
          std::printf(" %zu=%.*g", index, sizeof scalar == 8 || *element_.format == 'i' ? 17 : 8, value);
      }
    });
    restore();
  }

 private:
  Element element_;
  std::vector<char> first_;
  std::vector<char> host_;
  void* device_ = nullptr;
};

// The pointers to evenly spaced parts of an array, in the device's memory.
class Pointers {
 public:
  Pointers(const Array& array, size_t count, size_t distance) {
    std::vector<void*> pointers(count);
    for (size_t index = 0; index < count; ++index) pointers[count - 1 - index] = array.at(index * distance);
    cudaMalloc(&device_, count * sizeof(void*));
    cudaMemcpy(device_, static_cast<void*>(pointers.data()), count * sizeof(void*), cudaMemcpyHostToDevice);
  }
  void* get() const { return device_; }

 private:
  void* device_ = nullptr;
};

inline void show(const std::string& name, int status, const std::vector<const Array*>& results = {},
                 const char* format = nullptr) {
  std::printf("%s: %d", name.c_str(), status);
  for (const Array* result : results) result->show(format);
  std::printf("\n");
  std::fflush(stdout);
}
#define SHOW_STATUS(...) show(#__VA_ARGS__, __VA_ARGS__)

// Captures `work` on the stream, and launches the graph twice. Returns the work's status.
template <class Work, class After>
int captured(cudaStream_t stream, Work work, After after_launch) {
  cudaDeviceSynchronize();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  const int status = work();
  show("end of capture", cudaStreamEndCapture(stream, &graph));
  if (graph == nullptr) return status;
  cudaGraphInstantiate(&executable, graph);
  for (int launch = 0; launch < 2; ++launch) {
    cudaGraphLaunch(executable, stream);
    cudaStreamSynchronize(stream);
    after_launch();
  }
  return status;
}

inline int run_part(int argc, char** argv, const std::map<std::string, void (*)()>& parts) {
  if (argc > 1) parts.at(argv[1])();
  for (const auto& part : parts) {
    if (argc == 1) std::puts(part.first.c_str());
  }
  return 0;
}
