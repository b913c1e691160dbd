// Compiles a kernel from a string, in the way that the first argument names, and launches it on as many
// threads as the second says. It has 31 elements to fill.
#include <cuda.h>
#include <dlfcn.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

namespace {

constexpr const char* kHeader = R"(__device__ inline void put(int* at, int value) {
  *at = value;  // In the header.
})";
constexpr const char* kWhole = R"(#include "put.h"
extern "C" __global__ void fill(int* values) {
  put(values + threadIdx.x, 7);
})";
constexpr const char* kCaller = R"(__device__ int seven();
extern "C" __global__ void fill(int* values) {
  values[threadIdx.x] = seven();
})";
constexpr const char* kCallee = "__device__ int seven() { return 7; }";

void expect(int result) {
  if (result == 0) return;
  std::printf("error %d\n", result);
  std::exit(2);
}

template <class Handle, class Size, class Get>
std::string fetched(Handle handle, Size size_of, Get get) {
  size_t size = 0;
  expect(size_of(handle, &size));
  std::string bytes(size, '\0');
  if (size != 0) expect(get(handle, bytes.data()));
  return bytes;
}

nvrtcProgram compiled(const char* source, const char* name, std::vector<const char*> options) {
  const char* header_name = "put.h";
  nvrtcProgram program = nullptr;
  expect(nvrtcCreateProgram(&program, source, name, 1, &kHeader, &header_name));
  // This is how most frameworks reach the compiler.
  auto* compile =
      reinterpret_cast<decltype(nvrtcCompileProgram)*>(dlsym(RTLD_DEFAULT, "nvrtcCompileProgram"));
  if (compile(program, static_cast<int>(options.size()), options.data()) != NVRTC_SUCCESS) {
    std::puts(fetched(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str());
    std::exit(3);
  }
  return program;
}

std::string cubin_of(nvrtcProgram program) { return fetched(program, nvrtcGetCUBINSize, nvrtcGetCUBIN); }

std::string linked(bool is_lto, bool has_callee) {
  std::vector<const char*> options{"-arch=sm_80"};
  if (is_lto) options.push_back("-lto");
  nvJitLinkHandle link = nullptr;
  expect(nvJitLinkCreate(&link, options.size(), options.data()));
  for (const auto& [source, name] : {std::pair(kCaller, "caller.cu"), std::pair(kCallee, "callee.cu")}) {
    if (source == kCallee && !has_callee) continue;
    nvrtcProgram program = compiled(source, name, {"-arch=sm_80", is_lto ? "-dlto" : "-rdc=true"});
    const std::string part = is_lto ? fetched(program, nvrtcGetLTOIRSize, nvrtcGetLTOIR) : cubin_of(program);
    expect(nvJitLinkAddData(link, is_lto ? NVJITLINK_INPUT_LTOIR : NVJITLINK_INPUT_CUBIN, part.data(),
                            part.size(), name));
    expect(nvrtcDestroyProgram(&program));
  }
  expect(nvJitLinkComplete(link));
  std::string image = fetched(link, nvJitLinkGetLinkedCubinSize, nvJitLinkGetLinkedCubin);
  expect(nvJitLinkDestroy(&link));
  return image;
}

std::string image_for(const std::string& way) {
  if (way == "cubin") return cubin_of(compiled(kWhole, "my kernel é.cu", {"-arch=sm_80"}));
  if (way == "unnamed") return cubin_of(compiled(kWhole, nullptr, {"-arch=sm_80", "-G"}));
  if (way == "ptx") return fetched(compiled(kWhole, "fill.cu", {}), nvrtcGetPTXSize, nvrtcGetPTX);
  if (way == "virtual") return cubin_of(compiled(kWhole, "fill.cu", {"-arch=compute_80"}));
  if (way == "broken") return cubin_of(compiled("nonsense", "fill.cu", {"-arch=sm_80"}));
  if (way == "linked" || way == "lto" || way == "unresolved")
    return linked(way == "lto", way != "unresolved");
  std::ifstream file(way);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string image = image_for(argv[1]);
  if (image.empty()) return 4;
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction fill = nullptr;
  CUdeviceptr values = 0;
  std::vector<int> results(31);
  expect(cuInit(0));
  expect(cuDevicePrimaryCtxRetain(&context, 0));
  expect(cuCtxSetCurrent(context));
  expect(cuModuleLoadData(&module, image.data()));
  expect(cuModuleGetFunction(&fill, module, "fill"));
  expect(cuMemAlloc(&values, results.size() * sizeof(int)));
  void* argument = &values;
  expect(cuLaunchKernel(fill, 1, 1, 1, std::stoi(argv[2]), 1, 1, 0, nullptr, &argument, nullptr));
  expect(cuMemcpyDtoH(results.data(), values, results.size() * sizeof(int)));
  return std::count(results.begin(), results.end(), 7) == 31 ? 0 : 5;
}
