#include "gpu/call_targets.hpp"

#include <algorithm>

namespace warpcheck::gpu {

std::vector<uint64_t> addresses_of_targets(const rewrite::KernelCode& code, CUfunction function) {
  constexpr const char* kUnknown = "its function pointers cannot be followed";
  std::vector<uint64_t> addresses;
  if (code.targets().empty()) return addresses;
  CUmodule module = nullptr;
  CUstream stream = nullptr;
  WARPCHECK_DRIVER(cuFuncGetModule)(&module, function);
  require(WARPCHECK_DRIVER(cuStreamCreate)(&stream, CU_STREAM_NON_BLOCKING), kUnknown);
  const std::unique_ptr<CUstream_st, CUresult (*)(CUstream)> owner(stream, WARPCHECK_DRIVER(cuStreamDestroy));
  for (const rewrite::CallTarget& target : code.targets()) {
    std::map<uint32_t, uint64_t>
        parts;  // By shift, since a packed initial value takes an address a byte at a time.
    for (const auto& [variable, relocation] : target.mentions) {
      CUdeviceptr start = 0;
      uint64_t part = 0;
      if (WARPCHECK_DRIVER(cuModuleGetGlobal)(&start, nullptr, module, std::string(variable->name).c_str()) !=
          CUDA_SUCCESS)
        continue;
      require(WARPCHECK_DRIVER(cuMemcpyDtoHAsync)(&part, start + relocation.offset, relocation.size, stream),
              kUnknown);
      require(WARPCHECK_DRIVER(cuStreamSynchronize)(stream), kUnknown);
      if (parts.try_emplace(relocation.shift, part).first->second != part) throw std::runtime_error(kUnknown);
    }
    uint64_t address = 0;
    for (const auto& [shift, part] : parts) address |= part << shift;
    // If two functions seem to share an address, the program has changed a variable that held one of them.
    if (parts.empty() || std::ranges::count(addresses, address) != 0) throw std::runtime_error(kUnknown);
    addresses.push_back(address);
  }
  return addresses;
}

}  // namespace warpcheck::gpu
