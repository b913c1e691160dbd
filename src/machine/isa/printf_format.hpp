#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace warpcheck::machine::isa {

struct PrintfSource {
  std::function<uint64_t(uint32_t size)> next_argument;
  std::function<std::string(uint64_t address, size_t longest)> string_at;
};

// What a kernel's printf prints. A conversion that CUDA lacks, such as %n, is printed as it stands.
std::string format_printf(std::string_view format, const PrintfSource& source);

}  // namespace warpcheck::machine::isa
