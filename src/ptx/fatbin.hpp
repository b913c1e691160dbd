// The container in which nvcc embeds device code.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace warpcheck::ptx {

inline constexpr uint64_t kLargestPtx = uint64_t{1} << 30;

struct Image {
  enum class Format { ptx, machine_code, other };
  enum class Packing { none, lz4, zstd };

  Format format = Format::other;
  Packing packing = Packing::none;
  int arch = 0;                // 80 for compute_80.
  bool arch_specific = false;  // compute_90a, compute_100f
  std::span<const std::byte> payload;
  uint64_t unpacked_size = 0;
  std::string_view options;  // For the compiler that turns PTX into machine code.
};

// The bytes that a fat binary's header claims. A program gives only the address.
std::span<const std::byte> fatbin_at(const void* start);

std::vector<Image> images_in(std::span<const std::byte> fatbin);

// The PTX that a device of this architecture would compile, else the oldest; null if there is no PTX.
const Image* best_ptx(std::span<const Image> images, int arch);

// The machine code that a device of this architecture would run, or null.
const Image* best_machine_code(std::span<const Image> images, int arch);

std::string bytes_of(const Image& image);
std::string text_of(const Image& image);

}  // namespace warpcheck::ptx
