// What a kernel's machine code says about it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

namespace warpcheck::ptx {

// A program gives only a cubin's address.
std::string_view cubin_at(const void* start);

// How many registers a thread takes, for each function. Throws ptx::Error if the cubin is damaged.
std::unordered_map<std::string, uint32_t> register_counts_in(std::string_view cubin);

}  // namespace warpcheck::ptx
